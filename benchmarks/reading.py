"""CPU time and peak memory of `read_study` beside `pandas.read_csv`, on tables that it
writes itself.

Run: python benchmarks/reading.py [SAMPLES] [FEATURES]
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bmslit import read_study


def write(
    path: Path,
    samples: int,
    features: int,
    turned: bool,
    gap: str,
    sep: str,
    decimal: str,
) -> None:
    """A table of log intensities; with a word for gaps, a tenth of them are missing."""
    rng = np.random.default_rng(0)
    words = np.array(
        [f"{x:.5f}".replace(".", decimal) for x in rng.normal(20, 2, 100_000)], object
    )
    words[: 10_000 * bool(gap)] = gap
    cells = rng.choice(words, (samples + 1, features + 2))
    cells[0] = ["sample", "group", *(f"P{j}" for j in range(features))]
    cells[1:, :2] = [(f"S{i}", "case" if i % 2 else "control") for i in range(samples)]
    path.write_text(
        "".join(sep.join(row) + "\n" for row in (cells.T if turned else cells))
    )


def seconds(read: Callable[[], object]) -> float:
    """The best of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        read()
        times.append(time.process_time() - start)
    return min(times)


def main(samples: int = 1000, features: int = 20_000) -> None:
    cases = {
        "samples in rows": (False, "", ",", "."),
        "the same, a tenth NA": (False, "NA", ",", "."),
        "semicolons, decimal commas": (False, "", ";", ","),
        "samples in columns": (True, "", ",", "."),
    }
    print(
        f"{samples:,} samples x {features:,} features: CPU seconds of bmslit, of "
        "pandas, and their ratio"
    )
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, (turned, gap, sep, decimal) in cases.items():
            write(path, samples, features, turned, gap, sep, decimal)
            ours = seconds(partial(read_study, path, "group"))
            # without the row of labels, pandas finds the columns numeric
            skip = [1] if turned else None
            theirs = seconds(
                partial(pd.read_csv, path, sep=sep, decimal=decimal, skiprows=skip)
            )
            print(f"{name:28} {ours:6.2f} {theirs:6.2f} {ours / theirs:5.1f}")
        tracemalloc.start()
        read_study(path, "group")
        peak = tracemalloc.get_traced_memory()[1]
        print(
            f"peak memory {peak / 1e6:,.0f} MB for a file of "
            f"{path.stat().st_size / 1e6:,.0f} MB"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
