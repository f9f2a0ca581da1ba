from pathlib import Path

import jupytext
import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"
NAMES = sorted(
    {path.stem for path in FOLDER.iterdir() if path.suffix in (".py", ".ipynb")}
)


def cells(path):
    return [
        (c.cell_type, c.source, c.metadata.get("tags", []))
        for c in jupytext.read(path).cells
    ]


@pytest.mark.parametrize("name", NAMES)
def test_pair_is_in_step(name):
    assert cells(FOLDER / f"{name}.py") == cells(FOLDER / f"{name}.ipynb"), (
        "run `make notebooks`"
    )


@pytest.mark.parametrize("name", NAMES)
def test_notebook_was_run_from_top_to_bottom(name):
    code = [
        c
        for c in jupytext.read(FOLDER / f"{name}.ipynb").cells
        if c.cell_type == "code"
    ]
    assert [c.execution_count for c in code] == list(range(1, len(code) + 1))
    assert not [
        o
        for c in code
        for o in c.outputs
        if o.output_type == "error" or o.get("name") == "stderr"
    ]


@pytest.mark.parametrize("name", NAMES)
def test_notebook_has_one_parameters_cell(name):
    assert sum("parameters" in tags for *_, tags in cells(FOLDER / f"{name}.py")) == 1
