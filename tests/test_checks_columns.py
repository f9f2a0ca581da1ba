"""Columns that are not measurements, and their balance between the classes."""

import numpy as np
import pandas as pd
import pytest
from studies import CASES, analysed, is_case, kinds, noise

from bmslit import InputError, load_example, read_cohort, read_study

TABLE = noise()
CASE = is_case(TABLE)
RNG = np.random.default_rng(5)
AGE = RNG.normal(50 + 20 * CASE, 6).round()


def test_a_batch_that_is_the_class_stops_the_run():
    with pytest.raises(InputError, match="'batch' coincides.*--exclude"):
        read_study(CASES / "batch_is_class.csv")
    study = read_study(CASES / "batch_is_class.csv", exclude="batch")
    assert [c.columns for c in study.cautions] == [("batch",)]


@pytest.mark.parametrize("in_sheet", [False, True])
@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("Plate ID", ["north", "south"]),
        ("Charge", [1, 2]),
        ("wave", ["W1", "W2", "W3", "W4"]),
        ("when", ["03/01/2024", "17/06/2024"]),
        ("run_date", [20240103, 20240617]),
        ("batch", ["control run", "case run"]),
        ("tissue_source_site", ["B1", "B2"]),
        ("Platte", [101, 102, 103, 104]),
        ("centre", ["Leeds", "York"]),
    ],
)
def test_a_batch_may_have_any_name(name, levels, in_sheet):
    column = {name: np.repeat(levels, 40 // len(levels))}
    sheet = TABLE[["group"]].assign(**column) if in_sheet else None
    with pytest.raises(InputError, match=f"'{name}' coincides"):
        read_study(TABLE if in_sheet else TABLE.assign(**column), samples=sheet)


@pytest.mark.parametrize(
    ("name", "levels", "cautions"),
    [
        ("sick", [0, 1], []),
        ("tissue", ["blood", "tumour"], []),
        ("remark", ["healthy donor", "inpatient"], []),
        ("colour", ["blue", "red"], ["coincidence"]),
        ("sex", ["F", "M"], ["coincidence"]),
    ],
)
def test_the_label_in_other_words_does_not_stop_the_run(name, levels, cautions):
    study = read_study(TABLE.assign(**{name: np.repeat(levels, 20)}))
    assert kinds(study) == cautions and name not in study.X


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Age (years)", AGE),
        ("age_at_entry", AGE + 0.5),
        ("Ikä", AGE),
        ("Âge_entry", AGE + 0.5),
        ("Run", np.arange(1, 41)),
        ("BodyWeight_kg", RNG.normal(70 + 20 * CASE, 8)),
        ("plate", np.where(np.arange(40) % 7, CASE, ~CASE) + 1),
        ("q7", np.where(np.arange(40) % 7, CASE, ~CASE) * 1),
        ("injection", np.r_[RNG.permutation(20), 20 + RNG.permutation(20)]),
        ("drawn", 45_000 + 90 * CASE + RNG.integers(0, 100, 40)),
        ("seen", pd.date_range("2020-01-01", periods=40).strftime("%d.%m.%Y")),
    ],
)
def test_a_description_is_no_marker_and_its_imbalance_is_a_caution(name, values):
    table = TABLE.assign(**{name: values})
    study = read_study(table)
    assert list(study.X) == list(TABLE)[:20]
    assert [(c.kind, c.columns) for c in study.cautions] == [("imbalance", (name,))]


def test_age_may_be_included_adjusted_for_or_excluded():
    path, age = CASES / "age_years.csv", "Age (years)"
    assert analysed(path).panel == [] and kinds(read_study(path)) == ["imbalance"]
    assert analysed(path, include=age).panel == [age]
    assert read_study(path, covariates=age).cautions == []
    assert list(read_study(path, exclude="P0, p1").X)[0] == "P2"
    with pytest.raises(InputError, match="Did you mean 'P10'"):
        read_study(path, exclude="P10x")
    with pytest.raises(InputError, match="two uses"):
        read_study(path, include=age, covariates=age)


def test_an_included_column_is_not_prepared_and_reaches_a_cohort():
    table = (2 ** noise(p=120).iloc[:, :-1]).assign(group=TABLE["group"])
    sheet = pd.DataFrame({"age": AGE, "sex": ["F", "M"] * 20}, table.index)
    study = read_study(table, samples=sheet, include="age,sex")
    prepare = study.preparation().fit(study.X)
    assert prepare.logged_ and study.normalize == "median"
    assert prepare.transform(study.X)["age"].tolist() == AGE.tolist()
    cohort = read_cohort(table[1:2], study, samples=sheet)
    assert cohort.X[["age", "sex"]].to_numpy().tolist() == [[AGE[1], 1]]


def test_exclude_leaves_out_a_column_that_could_not_be_read():
    table = TABLE.assign(P3=["clotted", *TABLE["P3"][1:]])
    assert "P3" not in read_study(table, exclude="P3").X


def test_an_id_is_no_marker():
    assert analysed(CASES / "id_as_marker.csv").panel == ["prot2"]
    ids = 10_000 * (1 + CASE) + RNG.permutation(9000)[:40]
    study = read_study(TABLE.assign(Kennung=ids))
    assert "Kennung" not in study.X and kinds(study) == ["set aside"]
    ids[[0, -1]] = ids[[-1, 0]]
    with pytest.raises(InputError, match="'Kennung'.*--include.*--exclude"):
        read_study(TABLE.assign(Kennung=ids))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Sex hormone-binding globulin", RNG.normal(10, 1, 40)),
        ("High molecular weight kininogen", RNG.normal(10, 1, 40)),
        ("ALT", AGE),
        ("BID", RNG.normal(10, 1, 40)),
        ("platelets", RNG.integers(150, 400, 40) + 100 * CASE),
    ],
)
def test_a_measurement_stays_one(name, values):
    assert name in read_study(TABLE.assign(**{name: values})).X


def test_genes_named_like_columns_stay_in_a_table_of_counts():
    counts = pd.DataFrame(RNG.poisson(50, (40, 30)), TABLE.index).add_prefix("G")
    counts = counts.rename(columns={"G0": "KIT", "G1": "SET", "G2": "BID"})
    assert read_study(counts.assign(group=TABLE["group"], age=AGE)).X.shape[1] == 30


def test_balanced_columns_seldom_draw_a_caution():
    def described(seed):
        rng = np.random.default_rng(seed)
        return noise(seed=seed).assign(
            age=rng.integers(40, 80, 40),
            sex=rng.choice(["F", "M"], 40),
            plate=rng.integers(1, 5, 40),
            number=np.arange(40),
        )

    assert sum(bool(read_study(described(seed)).cautions) for seed in range(60)) <= 3


def test_the_example_keeps_its_proteins_and_owns_up_to_age():
    study = load_example("alzheimer")
    assert study.X.shape == (333, 127) and study.groups is None
    assert [c.columns for c in study.cautions] == [("age",), ("genotype",)]
