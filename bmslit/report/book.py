"""The chapters, for someone who has no clone: as notebooks to run, or as linked pages
to read.
"""

from pathlib import Path

import nbformat

from bmslit.errors import InputError
from bmslit.report.page import to_html

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the notebooks inside the package; a clone holds them beside it.
NOTEBOOKS = (
    _PACKAGE / "notebooks"
    if (_PACKAGE / "notebooks").is_dir()
    else _PACKAGE.parent / "notebooks"
)


def copy_notebooks(folder: str) -> Path:
    """Copy each notebook with its paired script, but over nothing that the reader has
    changed.
    """
    sources = sorted(
        path for path in NOTEBOOKS.iterdir() if path.suffix in (".ipynb", ".py")
    )
    return _write(Path(folder), {path.name: path.read_bytes() for path in sources})


def write_book(folder: str) -> Path:
    """A page for each chapter, linked to its neighbours. The first chapter is also the
    index.
    """
    chapters = {
        path.stem: nbformat.read(path, 4)
        for path in sorted(NOTEBOOKS.glob("[0-9]*.ipynb"))
    }
    titles = [
        (f"{name}.html", c.cells[0].source.split("\n")[0].lstrip("# "))
        for name, c in chapters.items()
    ]
    pages = {}
    for i, (chapter, (file, title)) in enumerate(
        zip(chapters.values(), titles, strict=True)
    ):
        before = [(link, f"← {text}") for link, text in titles[:i][-1:]]
        after = [(link, f"{text}\xa0→") for link, text in titles[i + 1 : i + 2]]
        links = (*before, ("index.html", "Contents"), *after)
        pages[file] = to_html(chapter, title, code=True, links=links).encode()
    return (
        _write(Path(folder), pages | {"index.html": pages[titles[0][0]]}) / "index.html"
    )


def _write(folder: Path, files: dict[str, bytes]) -> Path:
    for name, content in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise InputError(
                f"{folder / name} differs from the copy that would replace it. Choose "
                "another folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder
