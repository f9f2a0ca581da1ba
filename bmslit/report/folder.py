"""Write finished files into a folder: all of them or none, and never over a file that
is not ours.
"""

import json
import os
import signal
import tempfile
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from bmslit.errors import InputError

# lists, under "bmslit_files", the files beside it that we wrote
SUMMARY = "summary.json"
# the notebook output that carries files not yet written
ATTACHED = "application/vnd.bmslit.files+json"


def ours(folder: Path) -> set[str]:
    try:
        listed = json.loads((folder / SUMMARY).read_bytes())["bmslit_files"]
        return {name for name in listed if name == Path(name).name}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def check(folder: Path, names: Iterable[str]) -> None:
    """Refuse, before any work, a folder that cannot take these files."""
    nearest = next(
        path for path in [folder, *folder.resolve().parents] if os.path.lexists(path)
    )
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(
            f"Cannot write to {folder}: {nearest} is not a writable folder. Choose "
            "another --out."
        )
    for name in sorted(set(names) - ours(folder)):
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} was not written by bmslit. Move it, or choose "
                "another --out."
            )


def publish(folders: Mapping[Path, Mapping[str, str]]) -> None:
    """Each folder's files must include a summary, to which the list of their names is
    added.
    """
    for folder, files in folders.items():
        check(folder, files)
    main = threading.current_thread() is threading.main_thread()
    held = {
        s: signal.signal(s, signal.SIG_IGN)
        for s in (signal.SIGINT, signal.SIGTERM)
        if main
    }
    # from here on, Ctrl-C is too late: it would leave half of one report and half of
    # another
    try:
        for folder, files in folders.items():
            _replace(folder, files)
    finally:
        for number, handler in held.items():
            signal.signal(number, handler)


def _replace(folder: Path, files: Mapping[str, str]) -> None:
    summary = json.loads(files[SUMMARY]) | {"bmslit_files": sorted(files)}
    stale = ours(folder) - set(files)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".bmslit-") as staging:
        for name, text in {
            **files,
            SUMMARY: json.dumps(summary, indent=2) + "\n",
        }.items():
            Path(staging, name).write_bytes(text.encode())
        for name in files:
            Path(staging, name).replace(folder / name)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
