"""Run the report notebook through papermill, once or for a batch, and write what it
produces.
"""

import json
import logging
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from bmslit import parallel
from bmslit.errors import InputError
from bmslit.options import Options
from bmslit.report import folder
from bmslit.report.book import NOTEBOOKS
from bmslit.report.page import templates


def _template() -> nbformat.NotebookNode:
    """The report notebook, with the defaults of `Options` in its parameters cell.

    Whoever has run the notebook by hand may have saved their own values there.
    """
    notebook = jupytext.read(NOTEBOOKS / "report.py")
    notebook.metadata.pop("jupytext", None)  # a report's copy is paired with nothing
    tagged = {"parameters", "injected-parameters"}
    cells = [c for c in notebook.cells if not tagged & set(c.metadata.get("tags", []))]
    defaults = [f"{name} = {value!r}" for name, value in asdict(Options()).items()]
    parameters = nbformat.v4.new_code_cell("\n".join(defaults))
    parameters.metadata["tags"] = ["parameters"]
    first_code = [cell.cell_type for cell in cells].index("code")
    notebook.cells = [*cells[:first_code], parameters, *cells[first_code:]]
    return notebook


def build(options: Options) -> dict[str, str]:
    """One report's files, by name. Nothing is written."""
    # This interpreter's own kernel, even if the user has registered another environment
    # as "python3".
    kernel = AsyncKernelManager(
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
        transport_encryption="auto",
    )
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        notebook = papermill.execute_notebook(
            _template(),
            None,
            replace(options, out=None).given(),
            kernel_name="python3",
            progress_bar=False,
            stderr_file=sys.stderr,
            km=kernel,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == "KeyboardInterrupt":
            raise KeyboardInterrupt from None
        if error.ename == "InputError":
            raise InputError(error.evalue) from None
        raise
    finally:
        if kernel.has_kernel:
            run_sync(kernel.shutdown_kernel)(now=True)

    files: dict[str, str] = {}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        # progress bars
        cell.outputs = [
            output for output in cell.outputs if output.get("name") != "stderr"
        ]
        for output in cell.outputs:
            files |= output.get("data", {}).pop(folder.ATTACHED, {})
    if not files:  # papermill returns early, without an error, on Ctrl-C
        raise KeyboardInterrupt
    for caution in json.loads(files[folder.SUMMARY])["cautions"]:
        print(f"Caution: {caution}", file=sys.stderr)
    return files | {folder.NOTEBOOK: nbformat.writes(notebook)}


def write_reports(options: Options, batch: Sequence[Options] = ()) -> Path:
    """Write one report into `options.out`, or a batch into folders there. Returns the
    page to open.
    """
    out = Path(options.out or "report").expanduser()
    jobs = (
        dict(zip(_folders(out, options, batch), batch, strict=True))
        if batch
        else {out: options}
    )
    for path, job in jobs.items():
        folder.check(path, [*folder.report_files(bool(job.predict)), folder.NOTEBOOK])
    if not batch:
        _publish({out: build(options)})
        return out / folder.PAGE

    folder.check(out, ["index.html", folder.SUMMARY])
    parallel.connect(options.scheduler)
    tasks = [(path.name, replace(job, scheduler=None)) for path, job in jobs.items()]
    built = dict(
        zip(
            jobs,
            parallel.run(_named, tasks, None if options.scheduler else 1),
            strict=True,
        )
    )
    summaries = {
        path.name: json.loads(files[folder.SUMMARY]) for path, files in built.items()
    }
    index = templates.get_template("index.html").render(
        title=options.name or "Marker reports", reports=summaries
    )
    _publish(
        built
        | {
            out: {
                "index.html": index,
                folder.SUMMARY: json.dumps({"reports": list(summaries)}),
            }
        }
    )
    return out / "index.html"


def _publish(folders: dict[Path, dict[str, str]]) -> None:
    for saved in folder.publish(folders):
        print(f"The earlier report was moved to {saved}", file=sys.stderr)


def _named(name: str, options: Options) -> dict[str, str]:
    print(f"Report {name}", file=sys.stderr)
    try:
        return build(options)
    except InputError as error:
        raise InputError(f"In the report {name!r}: {error}") from None


def _folders(out: Path, options: Options, batch: Sequence[Options]) -> list[Path]:
    """A folder inside `out` for each report: its own `out` or `name`, or else its
    number.
    """
    names = []
    for number, job in enumerate(batch, 1):
        own = (
            Path(job.out or "").name
            if job.out != options.out
            else job.name != options.name and job.name
        )
        names.append(re.sub(r"[^\w-]+", "_", own or f"report-{number}")[:100])
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(
            f"Two reports would share a folder, among {', '.join(names)}. Give each "
            "its own name."
        )
    return [out / name for name in names]
