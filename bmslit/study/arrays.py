"""Exports of Olink, SomaScan and GEO. In all of them a gap is a failed reading, and not
a low one.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bmslit.errors import InputError
from bmslit.study.cells import clean, text
from bmslit.study.grid import Grid
from bmslit.study.names import find
from bmslit.study.table import Table, assemble, marker_names, pivot, tell, without

CONTROL_SAMPLE = (
    r"(?i)control.?sample|sample.?control"
    r"|(?:neg(?:ative)?|plate).?(?:ctrl|control)|^ipc(?![a-z])"
)
CONTROL_ASSAY = r"(?i)\b(?:inc|det|ext|amp)[a-z]*[ _](?:ctrl|control)"
NOT_A_SAMPLE = (
    r"(?i)$|(max |plate )?lod\b|missing data|normali[sz]ation|assay warning|uniprot"
)
WARNED = "Samples with a quality warning from Olink, kept"


def read_array(whole: Grid) -> Table | None:
    """None if the file is in none of these formats."""
    tags = text(whole.cells[:500, 0]).tolist()
    if any(tag.startswith(("!Series_", "!Sample_", "!series_matrix")) for tag in tags):
        return _geo(whole)
    if "^HEADER" in tags or "^TABLE_BEGIN" in tags:
        return _somascan(whole, tags)
    if (ids := find(tags[:20], "OlinkID")) and (assays := find(tags[:20], "Assay")):
        return _olink_wide(whole, tags.index(ids), tags.index(assays))
    header = text(whole.cells[whole.header_row(), :200])
    if all(find(header, name) for name in ["SampleID", "OlinkID", "NPX"]):
        return _olink_long(whole.table())
    return None


def _olink_long(grid: Grid) -> Table:
    sample, kind = grid.column("SampleID"), grid.column("SampleType").str.upper()
    control = ~kind.isin(["", "SAMPLE"]) | (kind == "") & sample.str.contains(
        CONTROL_SAMPLE
    )
    grid = without(grid, control, "Control samples", sample)
    control = (grid.column("Assay") + " " + grid.column("AssayType")).str.contains(
        CONTROL_ASSAY
    )
    grid = without(grid, control, "Control assays", grid.column("Assay"))
    sample = grid.column("SampleID")
    names = marker_names(grid.column("OlinkID"), grid.column("Assay"))
    tell(
        grid.notes,
        WARNED,
        sample[grid.column("QC_Warning", "SampleQC").str.match("(?i)warn|fail")],
    )
    return replace(
        pivot(grid, sample, names, *grid.quantity("NPX")),
        format="Olink NPX, long",
        missing="random",
        normalize="none",
        log=False,
    )


def _olink_wide(whole: Grid, id_row: int, assay_row: int) -> Table:
    grid = whole.below(assay_row)[max(id_row - assay_row, 0) :]
    grid = grid[~text(grid.cells[:, 0]).str.match(NOT_A_SAMPLE).to_numpy(bool)]
    sample = text(grid.cells[:, 0])
    grid = without(grid, sample.str.contains(CONTROL_SAMPLE), "Control samples", sample)
    sample, assays = text(grid.cells[:, 0]), pd.Series(grid.header)
    ids = text(whole.cells[id_row, : len(assays)])
    control = assays.str.contains(CONTROL_ASSAY)
    tell(grid.notes, "Control assays, removed", assays[control])
    checks = [
        text(grid.cells[:, j]).str.match("(?i)warn|fail")
        for j in assays.index[assays == "QC Warning"]
    ]
    tell(grid.notes, WARNED, sample[np.any(checks, axis=0)] if checks else [])
    about = {
        assays[j]: text(grid.cells[:, j]) for j in assays.index[(ids == "") & ~control]
    }
    keep = assays.index[ids.str.match(r"OID\d") & ~control]
    table = assemble(
        grid, *grid.numbers(keep), sample, marker_names(ids[keep], assays[keep]), about
    )
    return replace(
        table, format="Olink NPX, wide", missing="random", normalize="none", log=False
    )


def _somascan(whole: Grid, tags: list[str]) -> Table:
    """Under ^TABLE_BEGIN the analytes are described at the top right, and the samples
    at the bottom left.
    """
    start = tags.index("^TABLE_BEGIN") + 1 if "^TABLE_BEGIN" in tags else len(tags)
    head = next((row for row in range(start, len(tags)) if tags[row]), start)
    edge = int(np.argmax(whole.cells[start] != "")) + 1 if head > start else 1
    analytes = {
        clean(row[edge - 1]): text(row[edge:]) for row in whole.cells[start:head]
    }
    if "SeqId" not in analytes:
        raise InputError(
            f"{whole.name} ends before its table of measurements. Copy the adat file "
            "again."
        )
    ids = analytes["SeqId"]
    grid = whole.below(head, header=[*text(whole.cells[head, :edge]), *ids])
    control = ~grid.column("SampleType").isin(["Sample", ""])
    grid = without(
        grid, control, "Calibrator, buffer and QC samples", grid.column("SampleId")
    )
    failed = grid.column("RowCheck") == "FLAG"
    grid = without(
        grid, failed, "Samples that failed RowCheck", grid.column("SampleId")
    )
    keep = (ids != "") & (analytes.get("Type", "Protein") == "Protein")
    keep &= analytes.get("Organism", "Human") == "Human"
    tell(
        grid.notes, "Control and non-human reagents, removed", ids[~keep & (ids != "")]
    )
    genes = analytes.get("EntrezGeneSymbol", ids).str.replace("[ ,].*", "", regex=True)
    about = {
        name: text(grid.cells[:, j]) for j, name in enumerate(grid.header[: edge - 1])
    }
    names = marker_names(ids[keep], genes[keep])
    table = assemble(
        grid,
        *grid.numbers(edge + np.flatnonzero(keep)),
        grid.column("SampleId"),
        names,
        about,
    )
    steps = "".join(
        str(row[1]) for row in whole.cells[:start] if "ProcessSteps" in str(row[0])
    )
    levelled = not steps or re.search("(?i)anmlSMP|medNorm(?!Int)", steps)
    return replace(
        table,
        format="SomaScan adat",
        missing="random",
        normalize="none" if levelled else "median",
    )


def _geo(whole: Grid) -> Table:
    tags = text(whole.cells[:, 0]).tolist()
    if not {"!series_matrix_table_begin", "!series_matrix_table_end"} <= set(tags):
        raise InputError(
            f"{whole.name} ends before its table of measurements does. Download it "
            "again."
        )
    start = tags.index("!series_matrix_table_begin") + 1
    end = tags.index("!series_matrix_table_end")
    if end <= start + 1:
        raise InputError(
            f"{whole.name} describes its samples, but its table is empty, as is usual "
            "for sequencing. Give the table of counts from the series' supplementary "
            "files, with a sample sheet."
        )
    grid = whole[:end].below(start)
    samples, about = grid.header[1:], dict[str, list[str]]()
    for tag, row in zip(tags[:start], whole.cells, strict=False):
        if re.match("!Sample_(title|source_name|characteristics|description)", tag):
            for i, cell in enumerate(text(row[1 : len(samples) + 1])):
                # samples may have different tags in one row
                name, colon, value = cell.partition(":")
                if not (colon and "characteristics" in tag):
                    name, value = tag.removeprefix("!Sample_"), cell
                if value:
                    about.setdefault(name.strip(), [""] * len(samples))[i] = (
                        value.strip()
                    )
    values, kinds = grid.numbers(slice(1, len(samples) + 1))
    table = assemble(grid, values.T, kinds.T, samples, tags[start + 1 : end], about)
    return replace(table, format="GEO series matrix")
