"""Invented tables that several test files build on."""

from pathlib import Path

import numpy as np
import pandas as pd

from bmslit import Analysis, PanelSelector, read_study

CASES = Path(__file__).parent / "cases"


def noise(n=40, p=20, seed=0):
    """Logged values with no marker. The second half of the samples are the cases."""
    values = np.random.default_rng(seed).normal(10, 1, (n, p)).round(3)
    table = pd.DataFrame(values, [f"S{i:03}" for i in range(n)]).add_prefix("P")
    group = np.repeat(["control", "case"], [n // 2, n - n // 2])
    return table.assign(group=group).rename_axis("sample")


def is_case(table):
    return (table["group"] == "case").to_numpy()


def remeasured(table, rows, sd=0.3, seed=1):
    """These rows of a table, with fresh noise and fresh ids."""
    rng = np.random.default_rng(seed)
    table = table.iloc[rows].copy()
    names = table.filter(regex=r"^P\d").columns
    table[names] += rng.normal(0, sd, (len(table), len(names))).round(3)
    ids = [f"S{i:03}" for i in rng.permutation(len(table))]
    return table.copy().set_axis(pd.Index(ids, name="sample"))


def analysed(source, **options):
    selector = PanelSelector(mc_error=0.03, n_jobs=1)
    return Analysis(read_study(source, **options), selector)


def kinds(study):
    return [caution.kind for caution in study.cautions]
