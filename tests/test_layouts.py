"""Tables of any shape: feature tables, long form, and what each column is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import CASES, analysed

from bmslit import InputError, read_cohort, read_study

RNG = np.random.default_rng(3)
IDS = [f"S{i}" for i in range(1, 13)]
GENES = [f"ENSG{1000 + 7 * j:08}" for j in range(40)]
LEVELS = np.exp(RNG.normal(6, 1.5, 40))
COUNTS = pd.DataFrame(RNG.poisson(LEVELS * RNG.gamma(20, 0.05, (12, 40))), IDS, GENES)
SHEET = pd.DataFrame({"sample": IDS, "group": ["control", "case"] * 6})
ANNOTATIONS = [
    RNG.choice(["chr1", "chr2", "chrX"], 40),
    RNG.integers(10**6, 10**8, 40),
    RNG.integers(500, 9000, 40),
    RNG.uniform(0, 1, 40).round(3),
    RNG.uniform(80, 900, 40).round(4),
    RNG.integers(1, 9, 40),
    [f"a protein of the family {j % 9}" for j in range(40)],
    np.full(40, 1),
]
DECIMALS = COUNTS + 0.25
titles = st.text("bcdfghjkwz", min_size=4, max_size=9)


def turned(samples=IDS, **annotations):
    table = COUNTS.T.set_axis(samples, axis=1).rename_axis("gene_id").reset_index()
    return table.assign(**annotations)


def assert_counts(study, features=GENES):
    assert sorted(study.X) == sorted(features) and len(study.X) == 12
    np.testing.assert_array_equal(study.X.loc[IDS, features], COUNTS)
    assert study.y[IDS].tolist() == SHEET["group"].tolist()


@pytest.mark.parametrize(
    ("name", "sheet", "shape", "panel"),
    [
        ("long_as_wide.csv", None, (40, 8), ["IL-6"]),
        ("feature_names.tsv", "feature_names.sheet.csv", (20, 60), ["48737"]),
        ("annotation_columns.txt", "annotation_columns.sheet.csv", (20, 40), ["G7"]),
        ("tally_rows.tsv", "tally_rows.sheet.csv", (24, 100), []),
        ("side_column.csv", None, (60, 20), ["log2_P3"]),
        ("perseus.txt", None, (12, 30), ["GEN4"]),
    ],
)
def test_tables_that_were_once_misread(name, sheet, shape, panel):
    analysis = analysed(CASES / name, samples=sheet and CASES / sheet)
    assert (analysis.study.X.shape, analysis.panel) == (shape, panel)


def test_r_row_names_in_a_sheet_and_with_spaces(tmp_path):
    sheet = CASES / "r_sheet.sheet.txt"
    assert analysed(CASES / "r_sheet.csv", label="Treatment", samples=sheet).panel == [
        "G7"
    ]
    text = COUNTS.T.to_csv(sep=" ", quoting=2, index_label=False)
    (tmp_path / "t.txt").write_text(text)
    assert_counts(read_study(tmp_path / "t.txt", samples=SHEET))


@given(st.data())
def test_annotations_may_have_any_names_and_any_order(data):
    names = data.draw(st.lists(titles, max_size=len(ANNOTATIONS), unique=True))
    table = turned(**dict(zip(names, ANNOTATIONS, strict=False)))
    columns = data.draw(st.permutations(list(table)))
    rows = data.draw(st.permutations(range(40)))
    study = read_study(table.loc[rows, columns].reset_index(drop=True), samples=SHEET)
    assert_counts(study)
    assert all(repr(name) in " ".join(study.notes) for name in names)


@given(st.data())
def test_a_row_of_labels_does_as_well_as_a_sheet(data):
    names = data.draw(st.lists(titles, max_size=len(ANNOTATIONS), unique=True))
    table = turned(**dict(zip(names, ANNOTATIONS, strict=False)))
    labels = pd.DataFrame([["group", *SHEET["group"]]], columns=["gene_id", *IDS])
    table = pd.concat([labels, table.astype(object)], ignore_index=True)
    assert_counts(read_study(table[data.draw(st.permutations(list(table)))]))


@given(st.data())
def test_a_wide_table_may_be_renamed_reordered_and_added_to(data):
    names = data.draw(st.lists(titles, min_size=5, max_size=5, unique=True))
    amounts = COUNTS.iloc[:, :6] + 0.5
    extra = [IDS, ["a", "b", "b"] * 4, RNG.permutation(12) + 1, ["2024-03-01"] * 12]
    table = amounts.assign(
        **dict(zip(names, [SHEET["group"].to_numpy(), *extra], strict=True))
    )
    table = table[data.draw(st.permutations(list(table)))].reset_index(drop=True)
    study = read_study(table, names[0])
    pd.testing.assert_frame_equal(study.X[list(amounts)], amounts, check_names=False)
    assert study.X.shape == amounts.shape


@pytest.mark.parametrize(
    "form",
    [
        "/data/run 1/{}.bam",
        "star/{}_Aligned.sortedByCoord.out.bam",
        r"D:\raw\{}.raw",
        "Abundance: {}: Sample",
        "{}_counts",
    ],
)
def test_a_sheet_finds_its_ids_in_longer_names(form):
    study = read_study(turned([form.format(each) for each in IDS]), samples=SHEET)
    assert list(study.X.index) == IDS
    assert_counts(study)


def test_r_may_have_mended_the_ids():
    sheet = SHEET.assign(sample=[f"{101 + i}-A" for i in range(12)])
    table = turned([f"X{101 + i}.A" for i in range(12)])
    assert list(read_study(table, samples=sheet).X.index) == list(sheet["sample"])


@pytest.mark.parametrize("extra", ["S13", "S1_again", "pooled QC"])
def test_a_measured_sample_that_the_sheet_lacks_is_an_error(extra):
    table = turned(**{extra: RNG.poisson(LEVELS)}, Length=ANNOTATIONS[2])
    with pytest.raises(InputError, match=f"lacks samples.*: '{extra}'. Add"):
        read_study(table, samples=SHEET)
    assert_counts(read_study(table, samples=SHEET, exclude=extra))


def test_of_several_quantities_one_is_taken():
    def family(form, values):
        return values.T.set_axis([form.format(each) for each in IDS], axis=1)

    parts = [
        family("Abundances (Scaled): {}: Sample", 100 * COUNTS / COUNTS.mean()),
        family("Abundances (Normalized): {}: Sample", COUNTS),
        family("Abundance: {}: Sample", 3 * COUNTS),
        family("Abundances Count: {}: Sample", COUNTS % 5),
        family("Found in Sample: {}: Sample", COUNTS.map(lambda _: "High")),
    ]
    table = pd.concat(parts, axis=1).rename_axis("Accession").reset_index()
    table = table.assign(**{"# PSMs": ANNOTATIONS[5], "MW [kDa]": ANNOTATIONS[4]})
    study = read_study(table, samples=SHEET)
    assert_counts(study)
    assert (study.missing, study.normalize) == ("low", "none")


@pytest.mark.parametrize("version", ["1.2", "1.3"])
def test_gct(tmp_path, version):
    table = turned().rename(columns={"gene_id": "Name"})
    table.insert(1, "Description", "na")
    lines = table.to_csv(sep="\t", index=False).splitlines()
    size, sheet = "40\t12", SHEET
    if version == "1.3":
        lines.insert(1, "\t".join(["group", "na", *SHEET["group"]]))
        size, sheet = "40\t12\t1\t1", None
    (tmp_path / "t.gct").write_text("\n".join([f"#{version}", size, *lines, ""]))
    assert_counts(read_study(tmp_path / "t.gct", samples=sheet))


def test_metabolites_are_named_by_mass_and_time_if_nothing_else_names_them():
    mass, time = ANNOTATIONS[4], RNG.uniform(1, 15, 40).round(2)
    table = turned(**{"m/z": mass, "RT [min]": time}).drop(columns="gene_id")
    names = [f"{a:.10g} @ {b:.10g}" for a, b in zip(mass, time, strict=True)]
    assert_counts(read_study(table, samples=SHEET), names)
    classes = ["acid", "sugar"] * 20
    assert_counts(
        read_study(table.assign(Compound=GENES, Class=classes), samples=SHEET)
    )


@pytest.mark.parametrize(
    "name", ["N_unmapped", "Unassigned_NoFeatures", "leftover reads"]
)
def test_tallies_of_reads_are_not_features(name):
    tally = pd.DataFrame(
        [[name, *RNG.integers(10**5, 10**6, 12)]], columns=list(turned())
    )
    study = read_study(pd.concat([tally, turned()], ignore_index=True), samples=SHEET)
    assert_counts(study)
    assert any(name in note for note in study.notes)


def test_a_cohort_may_have_annotations_and_no_sheet():
    study = read_study(turned(), samples=SHEET)
    table = turned(Length=ANNOTATIONS[2], wkz=ANNOTATIONS[1], chr=ANNOTATIONS[0])
    np.testing.assert_array_equal(read_cohort(table, study).X, COUNTS)


@pytest.mark.parametrize("sheet", [None, SHEET.assign(sample=list("abcdefghijkl"))])
def test_a_message_never_calls_genes_samples(sheet):
    with pytest.raises(InputError, match="'S1'.*'ENSG.*sample") as error:
        read_study(turned(Length=ANNOTATIONS[2]), samples=sheet)
    assert "samples, 'ENSG" not in str(error.value)


def long(features=GENES):
    wide = COUNTS.set_axis(features, axis=1).rename_axis("a").reset_index()
    return wide.assign(group=SHEET["group"]).melt(["a", "group"], None, "b", "c")


@given(st.data(), st.booleans())
def test_long_form_is_known_by_its_keys(data, with_sheet):
    a, b, c, d = data.draw(st.lists(titles, min_size=4, max_size=4, unique=True))
    table = long().rename(columns={"a": a, "b": b, "c": c}).assign(**{d: "plasma"})
    table = table.drop(columns="group") if with_sheet else table
    table = table.sample(frac=1, random_state=len(a), ignore_index=True)
    table = table[data.draw(st.permutations(list(table)))]
    assert_counts(read_study(table, samples=SHEET if with_sheet else None))


def test_long_form_with_more_columns_of_numbers():
    table = long().set_axis(["Sample", "Group", "Analyte", "Conc (pg/mL)"], axis=1)
    noise = RNG.uniform(1, 20, (2, len(table)))
    assert_counts(read_study(table.assign(CV=noise[0], MFI=noise[1], LOD=0.5)))
    with pytest.raises(InputError, match="could be in.*--exclude"):
        read_study(table.assign(Result=noise[0]))
    assert_counts(read_study(table.assign(Result=noise[0]), exclude="Result"))


def test_long_form_with_visits():
    table = long().rename(columns={"a": "patient", "group": "visit"})
    table["patient"] = table["patient"].map(
        {s: f"p{i // 2}" for i, s in enumerate(IDS)}
    )
    study = read_study(table, "visit")
    np.testing.assert_array_equal(study.X, COUNTS)
    assert study.paired


@pytest.mark.parametrize("visit", ["visit", "Zeit"])
@pytest.mark.parametrize("features", [2, 5])
def test_patients_by_visits_is_not_long_form(visit, features):
    table = (COUNTS.iloc[:, :features] + 0.5).reset_index(drop=True)
    table["patient"] = np.repeat(["pa", "pb", "pc", "pd"], 3)
    table[visit], table["group"] = (
        ["early", "mid", "late"] * 4,
        np.repeat(["x", "y"], 6),
    )
    assert read_study(table).X.shape == (12, features)


@pytest.mark.parametrize("unit", ["-", "reads"])
def test_a_row_of_units_is_no_feature(unit):
    units = pd.DataFrame([["", *[unit] * 12]], columns=turned().columns)
    assert_counts(read_study(pd.concat([units, turned()]), samples=SHEET))


def melted(feature="analyte", value="value", X=DECIMALS):
    table = X.rename_axis("donor").reset_index().assign(group=SHEET["group"])
    return table.melt(["donor", "group"], var_name=feature, value_name=value)


@pytest.mark.parametrize(
    ("value", "beside"),
    [
        ("Median MFI", "Bead Count"),
        ("Mean Conc", "Beads"),
        ("Area Ratio", "IS Area"),
        ("Response", "ISTD Area"),
        ("Gene expression", "SE"),
        ("Calc. Conc. Mean", "Signal"),
        ("Median", "Count"),
    ],
)
def test_long_form_takes_the_result_and_not_what_stands_beside_it(value, beside):
    table = melted(value=value)
    table[beside] = np.random.default_rng(0).integers(50, 120, len(table))
    np.testing.assert_array_equal(read_study(table).X, DECIMALS)


def test_long_form_asks_when_names_and_values_disagree():
    table = melted(value="FI")
    table["Count"] = np.random.default_rng(0).integers(50, 120, len(table))
    with pytest.raises(InputError, match="could be in 'Count', 'FI'"):
        read_study(table)


@pytest.mark.parametrize("feature", ["cell_type", "lab_test", "type", "lab", "peak"])
@pytest.mark.parametrize("record_ids", [False, True])
def test_long_form_does_not_depend_on_the_features_title(feature, record_ids):
    table = melted(feature, "result")
    if record_ids:
        table["record"] = [f"R{i}" for i in range(len(table))]
    np.testing.assert_array_equal(read_study(table).X, DECIMALS)


def test_one_samples_genes_may_fill_the_probed_rows(monkeypatch):
    monkeypatch.setattr("bmslit.study.layouts.long.PROBES", 45)
    table = melted("gene").sort_values("donor", kind="stable")
    assert read_study(table).X.shape == (12, 40)


@pytest.mark.parametrize("crossed", ["stimulus", "assay_run", "mutated_gene"])
@pytest.mark.parametrize("units", [1, 4])
def test_a_wide_table_with_units_and_crossed_columns_stays_wide(crossed, units):
    names = ["IL6", "TNF", "IL8", "CRP"]
    names[:units] = [f"{name} (pg/mL)" for name in names[:units]]
    table = pd.DataFrame(COUNTS.iloc[:, :4].to_numpy() + 0.5, columns=names)
    table *= np.tile([1, 30, 900], 4)[:, None]
    table["patient"] = np.repeat(["pa", "pb", "pc", "pd"], 3)
    table[crossed] = ["rest", "LPS", "PMA"] * 4
    table["group"] = np.repeat(["x", "y"], 6)
    assert list(read_study(table).X) == names


@pytest.mark.parametrize(
    ("title", "ct"),
    [(title, True) for title in ["Cp", "Crt", "C(t)", "Cт", "Ct Mean", "dCt"]]
    + [(title, False) for title in ["2^-ddCt", "RQ (2^-ΔΔCt)", "-dCt", "neg_dCt"]],
)
def test_a_title_shows_cycles_but_not_what_is_derived_from_them(title, ct):
    assert read_study(melted("Target", title, 40 - np.log2(COUNTS + 2))).ct == ct


def test_names_do_not_make_cycles_of_other_values():
    ids = [f"CT{i}" for i in range(1, 13)]
    table = np.log2(COUNTS + 2).set_axis(ids).T.rename_axis("gene").reset_index()
    assert not read_study(table, samples=SHEET.assign(sample=ids)).ct
    assert not read_study(COUNTS.add_prefix("CT_") + 0.5, samples=SHEET).ct


@pytest.mark.parametrize(
    ("name", "depth"),
    [("LPS_30min", 1), ("RT_12", 1), ("Total_RNA_1", 1), ("Level_3", 1), ("S12_b", 80)],
)
def test_a_sample_that_the_sheet_lacks_is_not_an_annotation(name, depth):
    table = turned([*IDS[:11], name])
    table[name] //= depth
    with pytest.raises(InputError, match=f"lacks samples .*'{name}'"):
        read_study(table, samples=SHEET[:11])


def test_a_cohort_is_named_by_the_column_that_has_the_studys_features():
    symbols = [f"G{j}" for j in range(40)]
    study = read_study(COUNTS.set_axis(symbols, axis=1), samples=SHEET)
    cohort = read_cohort(turned(gene_name=symbols), study)
    np.testing.assert_array_equal(cohort.X[symbols], COUNTS)


def test_a_cohort_is_not_matched_by_a_peak_finders_numbers():
    peaks = turned(**{"row m/z": ANNOTATIONS[4]}).assign(gene_id=range(1, 41))
    peaks = peaks.rename(columns={"gene_id": "row ID"})
    with pytest.raises(InputError, match="numbers in 'row ID'"):
        read_cohort(peaks, read_study(peaks, samples=SHEET))


def test_the_index_or_the_id_names_features_before_a_list():
    transcripts = [f"T{j},T{j + 99}" for j in range(40)]
    assert_counts(read_study(turned(transcript_ids=transcripts), samples=SHEET))
    table = turned(ProteinID=[f"P{j}" for j in range(40)])
    assert_counts(read_study(table.rename(columns={"gene_id": "Index"}), samples=SHEET))


def test_a_bare_quantity_beside_the_samples_is_an_annotation():
    assert_counts(read_study(turned(area=COUNTS.max().to_numpy()), samples=SHEET))


def test_several_rows_about_the_samples_may_stand_above_the_header(tmp_path):
    above = [["Class", *SHEET["group"]], ["Type", *"S" * 12], ["Batch", *"1" * 12]]
    lines = "".join(",".join(row) + "\n" for row in above)
    (tmp_path / "a.csv").write_text(lines + turned().to_csv(index=False))
    assert_counts(read_study(tmp_path / "a.csv", samples=SHEET))


def test_paths_match_plain_ids_on_either_side():
    paths = [f"out/{name}Aligned.sortedByCoord.out.bam" for name in IDS]
    assert_counts(read_study(turned(paths), samples=SHEET))
    study = read_study(turned(), samples=SHEET.assign(sample=paths))
    assert study.y.tolist() == SHEET["group"].tolist()


def test_the_rows_that_gct_counts_as_metadata_are_no_features(tmp_path):
    header, *rows = turned().to_csv(sep="\t", index=False).splitlines()
    labels = "\t".join(["group", *SHEET["group"]])
    doses = "\t".join(["dose_um", *["0.1", "10", "1"] * 4])
    lines = ["#1.3", "40\t12\t0\t2", header, labels, doses, *rows, ""]
    (tmp_path / "a.gct").write_text("\n".join(lines))
    assert_counts(read_study(tmp_path / "a.gct"))


@pytest.mark.parametrize("sign", ".,’")
def test_thousands_beside_smaller_whole_numbers(tmp_path, sign):
    written = COUNTS.T.map(lambda count: f"{count:,}".replace(",", sign))
    written.rename_axis("gene").to_csv(tmp_path / "a.csv", sep=";")
    assert_counts(read_study(tmp_path / "a.csv", samples=SHEET))


def test_each_stage_says_what_it_decided():
    study = read_study(
        CASES / "exports/featurecounts.txt", samples=CASES / "exports/sheet.csv"
    )
    assert study.decisions["Cells"] == "text split at tabs"
    assert study.decisions["Layout"] == "a column for each sample"
    assert study.decisions["Roles"].splitlines()[:2] == [
        "id (1): 'Geneid'",
        "annotation (5): 'Chr', 'Start', 'End', 'Strand', 'Length'",
    ]
