"""SomaScan's adat files.

Under ^TABLE_BEGIN the analytes are described at the top right, and the samples at the
bottom left.
"""

import re

import numpy as np
import pandas as pd

from bmslit.errors import InputError
from bmslit.study.formats.proteins import marker_names
from bmslit.study.grid import Grid
from bmslit.study.layout import Format, Layout
from bmslit.study.names import numbered
from bmslit.study.notes import tell

BEGIN = "^TABLE_BEGIN"
NORMALISED = re.compile(
    "(?i)anmlSMP|medNorm(?!Int)"
)  # steps on the study's own samples


def read_somascan(whole: Grid) -> Layout | None:
    tags = whole.cells[:500, 0].words().tolist()
    if "^HEADER" not in tags and BEGIN not in tags:
        return None
    start = tags.index(BEGIN) + 1 if BEGIN in tags else len(tags)
    head = next((row for row in range(start, len(tags)) if tags[row]), start)
    edge = int(whole.cells[start].filled.argmax()) + 1 if head > start else 1
    rows = map(whole.row, range(start, head))
    analytes = pd.DataFrame({row[edge - 1]: row[edge:] for row in rows}, dtype=object)
    if "SeqId" not in analytes:
        raise InputError(
            f"{whole.name} ends before its table of measurements. Copy the adat file "
            "again."
        )

    grid = whole.below(head, header=[*whole.row(head)[:edge], *analytes["SeqId"]])
    control = ~grid.column("SampleType").isin(["Sample", ""])
    what = "Calibrator, buffer and QC samples"
    grid = grid.without(control, what, grid.column("SampleId"))
    failed = grid.column("RowCheck") == "FLAG"
    grid = grid.without(failed, "Samples that failed RowCheck", grid.column("SampleId"))
    about = {name: grid.column(name) for name in grid.header[: edge - 1]}
    ids = grid.column("SampleId")
    if not ids.is_unique:  # SampleId names the subject, who may have several samples
        about["subject"] = ids

    proteins = _human_proteins(analytes[analytes["SeqId"] != ""], grid.notes)
    genes = proteins.get("EntrezGeneSymbol", proteins["SeqId"])
    names = marker_names(proteins["SeqId"], genes.str.replace("[ ,].*", "", regex=True))
    steps = [whole.row(i)[1] for i in range(start) if "ProcessSteps" in tags[i]]
    levelled = not steps or NORMALISED.search("".join(steps))
    format = Format("SomaScan adat", "random", "none" if levelled else "median")
    cells = grid.cells[:, edge + np.asarray(proteins.index)]
    return Layout.by_rows(grid, cells, numbered(ids), names, about, format)


def _human_proteins(analytes: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    usual = {"Type": "Protein", "Organism": "Human", "TargetFullName": ""}
    known = analytes.assign(**{k: v for k, v in usual.items() if k not in analytes})
    keep = (known["Type"] == "Protein") & (known["Organism"] == "Human")
    keep &= ~known["TargetFullName"].str.startswith("Internal Use Only")
    what = "Control, internal and non-human reagents, removed"
    tell(notes, what, analytes["SeqId"][~keep])
    return analytes[keep]
