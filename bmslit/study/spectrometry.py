"""Exports of mass spectrometry software. In all of them 0, like a gap, means not
detected.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bmslit.errors import InputError
from bmslit.study.cells import GAP, NUMBER, numbers, text
from bmslit.study.grid import Grid
from bmslit.study.names import find, run_name
from bmslit.study.table import Table, assemble, marker_names, pivot, tell, without

FLAGS = [
    "Reverse",
    "Decoy",
    "IsDecoy",
    "EG.IsDecoy",
    "Contaminant",
    "Potential contaminant",
]
NOT_A_PROTEIN = r"(?i)con__|cont_|contam_|crap-|rev_|decoy"
PROTEIN_GROUP = ["PG.ProteinGroups", "PG.ProteinAccessions"]
RUN = ["R.FileName", "R.Label", "Run", "FileName", "ReplicateName"]
PROTEIN = ["ProteinName", "Protein"]
PEPTIDE = ["PeptideModifiedSequence", "ModifiedSequence", "PeptideSequence", "Peptide"]
AREA = ["Intensity", "Area"]


@dataclass
class Matrix:
    """A format with a row for each protein and a column for each sample."""

    name: str
    ids: list[str]  # of each list, the first column that is there counts
    genes: list[str]
    # best first: a pattern that captures the sample's name -> normalisation
    quantities: dict[str, str]
    # needed as well, where the id's name is too common to tell the format
    marks: list[str] | None = None
    ragged: bool = False  # rows may stop at their last value


MATRICES = [
    Matrix(
        "MaxQuant proteinGroups",
        ["Majority protein IDs", "Protein IDs"],
        ["Gene names"],
        {
            "LFQ.intensity.(.+)": "none",
            r"Reporter.intensity.corrected.(\d+\W.+)": "median",
            r"Reporter.intensity.corrected.(\d+)": "median",
            "Ratio.H.L.normalized.(.+)": "none",
            "Intensity.(.+)": "median",
        },
    ),
    Matrix(
        "FragPipe combined_protein",
        ["Protein ID"],
        ["Gene", "Gene Name", "Gene Names"],
        {
            f"(.+)(?<!Unique)(?<!Total).{kind}Intensity": "none"
            for kind in ["MaxLFQ.", "Razor.", ""]
        },
        marks=["Entry Name", "Protein Probability", "Protein"],
    ),
    Matrix(
        "Spectronaut pivot report",
        PROTEIN_GROUP,
        ["PG.Genes"],
        {
            rf"(?:\[\d+\] )?(.+)\.PG\.{level}Quantity": "none"
            for level in ["", "MS2", "MS1"]
        },
    ),
    Matrix(
        "DIA-NN pg_matrix",
        ["Protein.Group"],
        ["Genes"],
        {
            (
                r"(?!(?:First.)?Protein.(?:Group|Ids|Names|Description)$"
                r"|Genes$|N\..*Sequences$)(.+)"
            ): "none"
        },
        marks=["Protein.Ids", "Protein.Names", "First.Protein.Description", "Genes"],
        ragged=True,
    ),
]


def read_spectrometry(whole: Grid) -> Table | None:
    """None if the file is in none of these formats."""
    header = text(whole.cells[whole.header_row()]).tolist()

    def has(*needs: list[str]) -> bool:
        return all(
            find(header[:200] + header[200:][-200:], *choices) for choices in needs
        )

    if has(RUN, PROTEIN_GROUP, ["PG.Quantity"]):
        return _spectronaut_long(whole.table())
    if has(RUN, PROTEIN, PEPTIDE, AREA):
        return _msstats(whole.table())
    for form in MATRICES:
        for pattern in form.quantities if has(form.ids, form.marks or form.ids) else []:
            if any(re.fullmatch(pattern, name, re.IGNORECASE) for name in header):
                return _matrix(whole.table(form.ragged), form, pattern)
    return None


def _proteins_only(grid: Grid, *id_columns: str) -> Grid:
    ids = grid.column(*id_columns)
    unfit = ids.str.match(NOT_A_PROTEIN) | grid.column("Protein").str.match(
        NOT_A_PROTEIN
    )
    for flag in FLAGS:
        unfit |= grid.column(flag).str.lower().isin(["+", "true"])
    grid = without(grid, unfit, "Decoys and contaminants", ids)
    ids = grid.column(*id_columns)
    by_site = grid.column("Only identified by site") == "+"
    grid = without(grid, by_site, "Proteins identified only by a modified site", ids)
    return without(
        grid,
        grid.column(*id_columns) == "",
        "Rows that name no protein",
        pd.Series(grid.lines),
    )


def _detected(values: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.where(values == 0, np.nan, values), np.where(values == 0, GAP, kinds)


def _runs(names: pd.Series) -> pd.Series:
    """Raw files' names without folder and extension, if they still differ then."""
    short = {name: run_name(name) for name in names.unique()}
    return names.map(short) if len(set(short.values())) == len(short) else names


def _matrix(grid: Grid, form: Matrix, pattern: str) -> Table:
    if find(grid.header, "Precursor.Id", "Peptide Sequence", "Sequence"):
        raise InputError(
            f"{grid.name} has a row for each peptide. Give the table of proteins, "
            f"{form.name}."
        )
    matches = (re.fullmatch(pattern, name, re.IGNORECASE) for name in grid.header)
    runs = pd.Series({j: match[1] for j, match in enumerate(matches) if match})
    grid = _proteins_only(grid, *form.ids)
    grid.notes.append(
        f"Quantities come from columns like {grid.header[runs.index[0]]!r}; 0 is not "
        "detected."
    )
    values, kinds = _detected(*grid.numbers(runs.index))
    names = marker_names(grid.column(*form.ids), grid.column(*form.genes))
    # some repeat for each peptide
    once = ~pd.DataFrame(values).assign(name=names).duplicated().to_numpy()
    table = assemble(grid, values[once].T, kinds[once].T, _runs(runs), names[once], {})
    return replace(
        table, format=form.name, missing="low", normalize=form.quantities[pattern]
    )


def _spectronaut_long(grid: Grid) -> Table:
    grid = _proteins_only(grid, *PROTEIN_GROUP)
    names = marker_names(grid.column(*PROTEIN_GROUP), grid.column("PG.Genes"))
    table = pivot(
        grid, _runs(grid.column(*RUN)), names, *_detected(*grid.quantity("PG.Quantity"))
    )
    return replace(
        table, format="Spectronaut long report", missing="low", normalize="none"
    )


def _msstats(grid: Grid) -> Table:
    """Transitions -> log2 protein abundances, relative to the heavy standard where
    there is one.
    """
    grid = _proteins_only(grid, *PROTEIN)
    peptide = grid.column(*PEPTIDE)
    shared = grid.column(*PROTEIN).groupby(peptide).transform("nunique") > 1
    unfit = shared | (grid.column("StandardType") == "iRT")
    grid = without(
        grid, unfit, "Retention-time standards and peptides shared by proteins", peptide
    )
    protein, run = grid.column(*PROTEIN), _runs(grid.column(*RUN))
    parts = [
        grid.column(name)
        for name in ["PrecursorCharge", "FragmentIon", "ProductCharge"]
    ]
    ion = grid.column(*PEPTIDE).str.cat(parts, " ")
    heavy = grid.column("IsotopeLabelType").str.lower().isin(["h", "heavy"])
    for row in np.flatnonzero(
        pd.MultiIndex.from_arrays([run, ion, heavy]).duplicated()
    )[:1]:
        place = f"{grid.name}, row {grid.lines[row]}"
        raise InputError(
            f"{place} repeats {ion[row]!r} in the run {run[row]!r}. Keep one row."
        )

    q_value = numbers(grid.column("DetectionQValue").to_numpy()[:, None], grid.mark)[0][
        :, 0
    ]
    doubtful = (grid.column("Truncated").str.lower() == "true") | (q_value > 0.01)
    area = pd.Series(grid.quantity(*AREA)[0])
    value = np.log2(area.where(~doubtful & (area > 0)))
    standard = value.where(heavy).groupby([run, ion]).transform("max")
    spiked = standard.groupby(ion).transform("count") > 0
    abundance = median_polish(
        (value - standard.where(spiked, 0)).mask(heavy), protein, run, ion
    ).to_numpy()
    grid.notes.append(
        f"{ion.nunique():,} transitions, {ion[spiked].nunique():,} of them divided by "
        "a heavy standard, were logged (log2) and summarised to proteins by median "
        "polish."
    )
    what = "Truncated peaks and those with a q-value above 0.01, left out, by row"
    tell(grid.notes, what, grid.lines[doubtful])
    names = marker_names(protein, grid.column("ProteinGene", "Gene"))
    table = pivot(
        grid, run, names, abundance, np.where(np.isnan(abundance), GAP, NUMBER)
    )
    # Heavy standards normalise already, and the median of a few chosen proteins would
    # carry their signal.
    normalize = "none" if spiked.mean() > 0.5 or table.X.shape[1] < 20 else "median"
    return replace(
        table,
        format="Skyline or MSstats report",
        missing="low",
        normalize=normalize,
        log=False,
    )


def median_polish(
    value: pd.Series, protein: pd.Series, run: pd.Series, ion: pd.Series
) -> pd.Series:
    """Tukey's fit of value = abundance (of a protein in a run) + effect (of a
    transition), by medians.
    """
    cells, ions = value.groupby([protein, run]).ngroup(), pd.factorize(ion)[0]
    abundance = pd.Series(0.0, value.index)
    for _ in range(10):
        effect = (value - abundance).groupby(ions).transform("median")
        abundance = (value - effect).groupby(cells).transform("median")
    return abundance + effect.mask(ion.duplicated()).groupby(protein).transform(
        "median"
    )
