"""What instrument software writes. Each reader returns None if the file is not its format."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bmslit.errors import InputError
from bmslit.study.cells import GAP, NUMBER, clean, find, numbers, text
from bmslit.study.grid import Grid
from bmslit.study.layouts import Table, assemble, pivot, run_name, tell

NOT_A_PROTEIN = r"(?:con__|cont_|contam_|crap|rev_|decoy)"
OLINK_CONTROL_SAMPLE = (
    r"control.?sample|sample.?control|(?:neg(?:ative)?|plate).?(?:ctrl|control)|^ipc(?![a-z])"
)
OLINK_CONTROL_ASSAY = r"\b(?:inc|det|ext|amp)[a-z]*[ _](?:ctrl|control)"


@dataclass
class Matrix:
    """A format with a row for each protein and a column for each sample, where 0 means not detected."""

    name: str
    marks: list[str]  # it has one of these columns, as well as an id
    ids: list[str]
    genes: list[str]
    quantities: dict[str, str]  # best first: a pattern that captures the sample's name -> normalisation


MATRICES = [
    Matrix("MaxQuant proteinGroups", ["Protein IDs", "Majority protein IDs"], ["Majority protein IDs", "Protein IDs"], ["Gene names"],
        {"LFQ.intensity.(.+)": "none", r"Reporter.intensity.corrected.(\d+\W.+)": "median", r"Reporter.intensity.corrected.(\d+)": "median",
         "Ratio.H.L.normalized.(.+)": "none", "Intensity.(.+)": "median", "iBAQ.(?!peptides)(.+)": "median"}),
    Matrix("FragPipe combined_protein", ["Entry Name", "Protein Probability"], ["Protein ID"], ["Gene", "Gene Name", "Gene Names"],
        {"(.+).MaxLFQ.Intensity": "none", "(.+).Razor.Intensity": "none", "(.+)(?<!Unique)(?<!Total).Intensity": "none"}),
    Matrix("Spectronaut pivot", ["PG.ProteinGroups", "PG.ProteinAccessions"], ["PG.ProteinGroups", "PG.ProteinAccessions"], ["PG.Genes"],
        {rf"(?:\[\d+\] )?(.+)\.PG\.{quantity}": "none" for quantity in ["Quantity", "MS2Quantity", "MS1Quantity"]}),
    Matrix("DIA-NN pg_matrix", ["Protein.Ids", "Protein.Names", "First.Protein.Description"], ["Protein.Group"], ["Genes"],
        {r"(?!(?:First.)?Protein.(?:Group|Ids|Names|Description)$|Genes$|N\..*Sequences$)(.+)": "none"}),
]  # fmt: skip


def read_export(grid: Grid) -> Table | None:
    corner = [clean(cell) for cell in grid.cells[:500, 0]]
    if any(cell.startswith(("!Series_", "!Sample_", "!series_matrix")) for cell in corner):
        return geo(grid)
    if "^HEADER" in corner or "^TABLE_BEGIN" in corner:
        return somascan(grid, corner)
    if find(corner[:20], "OlinkID") and find(corner[:20], "Assay"):
        return olink_wide(grid, corner)
    header = text(grid.cells[grid.header_row()]).tolist()
    for reader, needs in LONG.items():
        if len(header) < 500 and all(find(header, *names.split("|")) for names in needs):
            return reader(grid.table())
    for form in MATRICES:
        if find(header[:100], *form.ids) and find(header[:100], *form.marks):
            for pattern, normalize in form.quantities.items():
                if any(re.fullmatch(pattern, name, re.I) for name in header):
                    return matrix(grid.table(), form, pattern, normalize)
    return None


def marker_names(ids: pd.Series, genes: pd.Series) -> pd.Series:
    """The first gene's name; with the id if two features share it, and the id alone if there is none."""
    pairs = pd.DataFrame({"id": ids, "gene": genes}).drop_duplicates("id").set_index("id", drop=False)
    gene, first = (pairs[column].str.replace("[;|].*", "", regex=True) for column in ["gene", "id"])
    names = gene.mask(gene.duplicated(keep=False), gene + " (" + first + ")").mask(gene == "", first)
    return ids.map(names.mask(names.duplicated(keep=False), pairs["id"]))


def without(grid: Grid, rows: Any, what: str, names: pd.Series) -> Grid:
    tell(grid.notes, f"{what}, removed", names[rows])
    if rows.all():
        raise InputError(f"{grid.name} holds only {what.lower()}. Export the study's measurements.")
    return grid[~np.asarray(rows)] if rows.any() else grid


def proteins_only(grid: Grid, ids: pd.Series) -> Grid:
    flags = [
        "Reverse",
        "Decoy",
        "IsDecoy",
        "EG.IsDecoy",
        "Potential contaminant",
        "Contaminant",
        "Only identified by site",
    ]
    flagged = np.any([grid.column(flag).str.lower().isin(["+", "true"]) for flag in flags], axis=0)
    flagged |= ids.str.match(NOT_A_PROTEIN, case=False) | grid.column("Protein").str.match(
        NOT_A_PROTEIN, case=False
    )
    return without(grid, flagged | (ids == ""), "Decoys, contaminants and doubtful identifications", ids)


def intensities(grid: Grid, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    values, kinds = grid.numbers(columns)
    return np.where(values == 0, np.nan, values), np.where(values == 0, GAP, kinds)


def run_names(names: pd.Series) -> pd.Series:
    """Raw files' names without folder and extension, if they still differ then."""
    short = {name: run_name(name) for name in names.unique()}
    return names.map(short) if len(set(short.values())) == len(short) else names


def matrix(grid: Grid, form: Matrix, pattern: str, normalize: str) -> Table:
    if find(grid.header, "Precursor.Id", "Peptide Sequence", "Sequence"):
        raise InputError(f"{grid.name} has a row for each peptide. Give the table of proteins, {form.name}.")
    found = {
        j: match[1] for j, name in enumerate(grid.header) if (match := re.fullmatch(pattern, name, re.I))
    }
    grid = proteins_only(grid, grid.column(*form.ids))
    values, kinds = intensities(grid, list(found))
    ids = grid.column(*form.ids)
    once = ~pd.DataFrame(values).assign(id=ids).duplicated().to_numpy() if not ids.is_unique else slice(None)
    grid.notes.append(
        f"Quantities come from columns such as {grid.header[min(found)]!r}; 0 means not detected."
    )
    names = marker_names(ids, grid.column(*form.genes))[once]
    table = assemble(grid, values[once].T, kinds[once].T, run_names(pd.Series(list(found.values()))), names)
    return replace(table, format=form.name, missing="low", normalize=normalize)


def spectronaut_long(grid: Grid) -> Table:
    ids = ["PG.ProteinGroups", "PG.ProteinAccessions"]
    grid = proteins_only(grid, grid.column(*ids))
    values, kinds = intensities(grid, [grid.header.index(str(grid.column("PG.Quantity").name))])
    names = marker_names(grid.column(*ids), grid.column("PG.Genes"))
    table = pivot(grid, run_names(grid.column("R.FileName", "R.Label")), names, values[:, 0], kinds[:, 0])
    return replace(table, format="Spectronaut long report", missing="low")


def olink_long(grid: Grid) -> Table:
    sample, kind = grid.column("SampleID"), grid.column("SampleType").str.upper()
    control = ~kind.isin(["", "SAMPLE"]) | (kind == "") & sample.str.contains(
        OLINK_CONTROL_SAMPLE, case=False
    )
    grid = without(grid, control, "Control samples", sample)
    assay = grid.column("Assay")
    control = (assay + " " + grid.column("AssayType")).str.contains(OLINK_CONTROL_ASSAY, case=False)
    grid = without(grid, control, "Control assays", assay)
    sample, warned = (
        grid.column("SampleID"),
        grid.column("QC_Warning", "SampleQC").str.match("warn|fail", case=False),
    )
    tell(grid.notes, "Samples with a quality warning from Olink, kept", sample[warned])
    values, kinds = grid.numbers([grid.header.index(str(grid.column("NPX").name))])
    table = pivot(
        grid, sample, marker_names(grid.column("OlinkID"), grid.column("Assay")), values[:, 0], kinds[:, 0]
    )
    return replace(table, format="Olink NPX, long", log=False)


def olink_wide(whole: Grid, corner: list[str]) -> Table:
    rows = [corner.index(str(find(corner[:20], name))) for name in ["OlinkID", "Assay"]]
    ids, assays = (text(whole.cells[row]) for row in rows)
    grid = whole.below(rows[1])[max(rows) - rows[1] :]
    sample = text(grid.cells[:, 0])
    footer = sample.str.match(
        r"(?i)$|(max |plate )?lod\b|missing data|normali[sz]ation|assay warning|uniprot"
    )
    grid = without(
        grid[~footer.to_numpy()],
        sample[~footer].str.contains(OLINK_CONTROL_SAMPLE, case=False),
        "Control samples",
        sample[~footer],
    )
    sample, control = text(grid.cells[:, 0]), assays.str.contains(OLINK_CONTROL_ASSAY, case=False)
    tell(grid.notes, "Control assays, removed", assays[control])
    columns = np.flatnonzero(ids.str.match(r"OID\d") & ~control)
    about = {
        name: text(grid.cells[:, j])
        for j, name in enumerate(grid.header)
        if name and not ids[j] and not control[j]
    }
    warned = np.strings.startswith(
        grid.cells[:, [name == "QC Warning" for name in grid.header]].astype(str), "W"
    )
    tell(grid.notes, "Samples with a quality warning from Olink, kept", sample[warned.any(axis=1)])
    table = assemble(
        grid,
        *grid.numbers(columns),
        sample,
        marker_names(ids[columns], assays[columns]),
        {"SampleID": sample} | about,
    )
    return replace(table, format="Olink NPX, wide", log=False)


def somascan(whole: Grid, corner: list[str]) -> Table:
    start = corner.index("^TABLE_BEGIN") + 1 if "^TABLE_BEGIN" in corner else len(corner)
    head = next((row for row in range(start, len(corner)) if corner[row]), start)
    edge = int(np.argmax(whole.cells[start] != "")) if head > start else 0
    analytes = {
        clean(row[edge]): text(row[edge + 1 : whole.widths[start]]) for row in whole.cells[start:head]
    }
    if "SeqId" not in analytes:
        raise InputError(f"{whole.name} ends before its table of measurements. Copy the adat file again.")
    ids = analytes["SeqId"]
    whole.cells[head, edge + 1 : edge + 1 + len(ids)] = ids
    grid = whole.below(head)
    grid = without(
        grid,
        ~grid.column("SampleType").isin(["Sample", ""]),
        "Calibrator, buffer and QC samples",
        grid.column("SampleId"),
    )
    grid = without(
        grid,
        grid.column("RowCheck") == "FLAG",
        "Samples that failed SomaScan's RowCheck",
        grid.column("SampleId"),
    )
    keep = (
        (ids != "")
        & (analytes.get("Type", "Protein") == "Protein")
        & (analytes.get("Organism", "Human") == "Human")
    )
    tell(grid.notes, "Control and non-human reagents, removed", ids[~keep & (ids != "")])
    genes = analytes.get("EntrezGeneSymbol", analytes.get("Target", ids)).str.replace(
        "[ ,].*", "", regex=True
    )
    about = {name: text(grid.cells[:, j]) for j, name in enumerate(grid.header[:edge])}
    table = assemble(
        grid,
        *grid.numbers(edge + 1 + np.flatnonzero(keep)),
        grid.column("SampleId"),
        marker_names(ids[keep], genes[keep]),
        about,
    )
    steps = " ".join(str(cell) for row in whole.cells[:start, :9] if "ProcessSteps" in row[0] for cell in row)
    levelled = not steps or re.search("anmlSMP|medNorm(?!Int)", steps, re.I)
    return replace(table, format="SomaScan adat", normalize="none" if levelled else "median")


def geo(whole: Grid) -> Table:
    tags = text(whole.cells[:, 0]).tolist()
    if not {"!series_matrix_table_begin", "!series_matrix_table_end"} <= set(tags):
        raise InputError(f"{whole.name} ends before its table of measurements does. Download it again.")
    start, end = tags.index("!series_matrix_table_begin") + 1, tags.index("!series_matrix_table_end")
    if end <= start + 1:
        raise InputError(
            f"{whole.name} describes its samples, but its table is empty, as is usual for sequencing. "
            "Give the table of counts from the series' supplementary files, with a sample sheet."
        )
    grid = whole[:end].below(start)
    samples = grid.header[1:]
    about: dict[str, list[str]] = {}
    for tag, row in zip(tags[:start], whole.cells, strict=False):
        if tag.startswith("!Sample_") and not tag.startswith(("!Sample_label", "!Sample_status")):
            for i, cell in enumerate(text(row[1 : len(samples) + 1])):
                name, colon, value = cell.partition(
                    ":"
                )  # one row may hold different tags for different samples
                if not (colon and "characteristics" in tag):
                    name, value = tag.removeprefix("!Sample_"), cell
                if value:
                    about.setdefault(name.strip(), [""] * len(samples))[i] = value.strip()
    values, kinds = grid.numbers(slice(1, None))
    return replace(
        assemble(grid, values.T, kinds.T, samples, tags[start + 1 : end], about), format="GEO series matrix"
    )


def msstats(grid: Grid) -> Table:
    """Transitions -> log2 protein abundances, relative to the heavy standard where there is one."""
    peptides = ["PeptideModifiedSequence", "ModifiedSequence", "PeptideSequence", "Peptide"]
    grid = proteins_only(grid, grid.column("ProteinName", "Protein"))
    peptide, protein = grid.column(*peptides), grid.column("ProteinName", "Protein")
    unfit = (grid.column("StandardType") == "iRT") | (protein.groupby(peptide).transform("nunique") > 1)
    grid = without(grid, unfit, "Retention-time standards and peptides shared by proteins", peptide)
    protein, run = (
        grid.column("ProteinName", "Protein"),
        run_names(grid.column("Run", "FileName", "ReplicateName")),
    )
    ion = grid.column(*peptides).str.cat(
        [grid.column(name) for name in ["PrecursorCharge", "FragmentIon", "ProductCharge"]], " "
    )
    area = intensities(grid, [grid.header.index(str(grid.column("Intensity", "Area").name))])[0][:, 0]
    q_value = numbers(grid.column("DetectionQValue", "annotation_QValue").to_numpy()[:, None], grid.mark)[0][
        :, 0
    ]
    doubtful = (grid.column("Truncated").str.lower() == "true") | (q_value > 0.01)
    if doubtful.any():
        grid.notes.append(
            f"{doubtful.sum():,} peaks that are truncated or have a q-value above 0.01 were left out."
        )
    heavy = grid.column("IsotopeLabelType").str.lower().isin(["h", "heavy"])
    value = np.log2(pd.Series(area).where(~doubtful & (area > 0)))
    peak = pd.MultiIndex.from_arrays([run, ion])
    for row in np.flatnonzero(pd.MultiIndex.from_arrays([run, ion, heavy]).duplicated())[:1]:
        raise InputError(
            f"{grid.name}, row {grid.lines[row]} repeats {ion[row]!r} in the run {run[row]!r}. Keep one row."
        )
    standard = pd.Series(value[heavy].set_axis(peak[heavy]).reindex(peak).to_numpy())
    spiked = standard.groupby(ion).transform("count") > 0
    value = (value - standard.where(spiked, 0)).mask(heavy)
    abundance = median_polish(value, protein, run, ion).to_numpy()
    grid.notes.append(
        f"{ion.nunique():,} transitions, {ion[spiked].nunique():,} of them divided by a heavy standard, "
        "were logged (log2) and summarised to proteins by median polish."
    )
    names = marker_names(protein, grid.column("ProteinGene", "Gene"))
    table = pivot(grid, run, names, abundance, np.where(np.isnan(abundance), GAP, NUMBER))
    # Heavy standards normalise already, and the median of a few chosen proteins would carry their signal.
    normalize = "none" if spiked.mean() > 0.5 or table.X.shape[1] < 20 else "median"
    return replace(table, format="Skyline or MSstats report", missing="low", normalize=normalize, log=False)


def median_polish(value: pd.Series, protein: pd.Series, run: pd.Series, ion: pd.Series) -> pd.Series:
    """Tukey's fit of value = abundance (of a protein in a run) + effect (of a transition), by medians."""
    proteins, ions = pd.factorize(protein)[0], pd.factorize(ion)[0]
    cells = value.groupby([proteins, run]).ngroup()
    abundance = pd.Series(0.0, value.index)
    for _ in range(10):
        effect = (value - abundance).groupby(ions).transform("median")
        abundance = (value - effect).groupby(cells).transform("median")
    return abundance + effect.groupby(proteins).transform("median")


LONG = {  # the columns by which each long format is known
    spectronaut_long: ["R.FileName|R.Label", "PG.ProteinGroups|PG.ProteinAccessions", "PG.Quantity"],
    olink_long: ["SampleID", "OlinkID", "NPX"],
    msstats: [
        "ProteinName|Protein",
        "PeptideModifiedSequence|ModifiedSequence|PeptideSequence|Peptide",
        "Run|FileName|ReplicateName",
        "Intensity|Area",
    ],
}
