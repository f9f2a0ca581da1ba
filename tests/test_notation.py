"""Measurements that are written with words or signs, and the Ct scale."""

import numpy as np
import pandas as pd
import pytest
from studies import CASES, analysed, is_case, noise

from bmslit import InputError, cross_validate, read_study

TABLE = noise()
CASE = is_case(TABLE)


def with_cells(*cells, table=TABLE):
    return table.assign(P0=[*cells, *table["P0"][len(cells) :]])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("22.1%", 22.1),
        ("22.1 %", 22.1),
        ("*0.41", 0.41),
        ("**99.5", 99.5),
        ("9.1*", 9.1),
    ],
)
def test_a_number_with_a_sign_is_the_number(cell, value):
    assert read_study(with_cells(cell)).X["P0"].iloc[0] == value


@pytest.mark.parametrize("cell", ["Missing Value", "***", "#DIV/0!", "not done", "QNS"])
def test_words_for_a_gap(cell):
    assert read_study(with_cells(cell)).X["P0"].isna().sum() == 1


def test_out_of_range_is_at_the_ends():
    X = read_study(with_cells("OOR <", "OOR >")).X["P0"]
    assert X.iloc[0] < X[2:].min() and X.iloc[1] == X[2:].max()


def test_a_starred_number_that_recurs_is_a_detection_limit():
    study = read_study(with_cells(*["*8.238"] * 3, "**12.5", "**12.5"))
    assert study.below_limit["P0"].tolist() == [True] * 3 + [False] * 37


@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize("word", ["weak", "12 pg/mL"])
def test_numbers_among_unknown_words_are_never_dropped_in_silence(word, count):
    table = with_cells(*[word] * count)
    with pytest.raises(InputError, match=f"column 'P0': '{word}'.*--exclude"):
        read_study(table)
    assert "P0" not in read_study(table, exclude="P0").X


def test_a_mixed_column_that_describes_the_samples_is_named():
    ids = [*["NL"] * 20, *range(500, 520)]
    study = read_study(TABLE.assign(donor=ids, Organism=["E. coli", *[0] * 39]))
    assert study.X.shape[1] == 20 and "'donor', 'Organism'" in " ".join(study.notes)


@pytest.mark.parametrize("name", ["ct_nondetect", "assay_words", "marker_as_text"])
def test_on_a_ct_scale_undetected_is_highest_and_effects_are_of_abundance(name):
    analysis = analysed(CASES / f"{name}.csv")
    study, best = analysis.study, analysis.markers.iloc[0]
    unseen = study.below_limit["miR-903"]
    assert study.X["miR-903"][unseen].min() > study.X[~unseen].max(axis=None)
    assert analysis.panel == ["miR-903"] and best["effect_size"] > 0
    assert best["fold_change"] == pytest.approx(2 ** -best["difference"])


def test_a_ct_difference_is_in_cycles_in_every_fold():
    analysis = analysed(CASES / "ct_nondetect.csv")
    assert analysis.markers["difference"][0] == pytest.approx(-8, abs=0.5)
    assert cross_validate(analysis, repeats=1).scores["auc"].iloc[0] > 0.95


def test_not_detected_among_logged_intensities_is_lowest():
    table = TABLE.iloc[:, :20] + np.linspace(10, 22, 20)
    table = with_cells(*["not detected"] * 5, table=table.assign(group=TABLE["group"]))
    study = read_study(table)
    assert not study.ct and study.X["P0"].iloc[0] == study.X["P0"].min()
    assert read_study(table, ct="yes").X["P0"].iloc[0] == 40


def test_if_the_values_cannot_show_the_scale_the_run_stops():
    table = TABLE.iloc[:, :20] + np.roll(np.linspace(10, 22, 20), 10)
    table = with_cells("not detected", table=table.assign(group=TABLE["group"]))
    with pytest.raises(InputError, match="--ct yes.*--ct no"):
        read_study(table)


def test_gaps_in_ct_may_be_high():
    table = (TABLE.iloc[:, :20] + 20).assign(group=TABLE["group"])
    study = read_study(table.assign(P0=table["P0"].where(CASE)), ct=True, missing="low")
    assert (study.preparation().fit_transform(study.X)["P0"][~CASE] == 40).all()


def test_points_between_thousands(tmp_path):
    study = read_study(CASES / "thousands_dots.csv")
    assert study.X["A"].tolist() == [950, 870, 990, 1950, 2400, 3100]
    text = (CASES / "thousands_dots.csv").read_text()
    (tmp_path / "t.csv").write_text(text.replace(";", "\t"))
    with pytest.raises(InputError, match="decimals or thousands"):
        read_study(tmp_path / "t.csv")


@pytest.mark.parametrize("turned", [False, True])
def test_three_decimals_beside_whole_numbers_stay_decimals(tmp_path, turned):
    cells = TABLE.iloc[:, :20].map("{:.3f}".format)
    cells.iloc[3, 3] = "10"
    table = pd.concat([cells, TABLE["group"]], axis=1).assign(
        weight=np.arange(600, 640)
    )
    (table.T if turned else table).to_csv(tmp_path / "t.csv", sep=";")
    assert read_study(tmp_path / "t.csv").X.max(axis=None) < 20
