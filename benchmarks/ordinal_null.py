"""What `OrdinalProbit` selects on shuffled labels and on planted genes: `python
benchmarks/ordinal_null.py`.

Whether anything is selected does not depend on the length of the chains, so those of
the shuffles are short.
"""

import warnings

import numpy as np
import pandas as pd
from gse6099 import ORDERS, load
from scipy.stats import zscore

from bmslit import OrdinalProbit, OrdinalScreen

rng = np.random.default_rng(0)


def shuffled(name: str, runs: int = 200) -> dict:
    study, subjects = load(name)
    X = study.preparation().fit_transform(study.X)[one := ~subjects.duplicated()]
    y = study.y.cat.codes[one]
    estimators = {
        "probit": OrdinalProbit(chains=1, warmup=20, draws=20),
        "screen": OrdinalScreen(),
    }
    labels = [rng.permutation(y) for _ in range(runs)]
    return {
        k: 100 * np.mean([e.fit(X, y).get_support().any() for y in labels])
        for k, e in estimators.items()
    }


def planted(matrix: np.ndarray, genes: int, runs: int = 20) -> pd.Series:
    """Four of the genes, with coefficients of +-1 and unit noise, set four stages of
    equal size.
    """
    rows = []
    for _ in range(runs):
        X = zscore(matrix[:, rng.choice(matrix.shape[1], genes, replace=False)])
        y = pd.qcut(
            X[:, :4] @ [1, -1, 1, -1] + rng.normal(size=len(X)), 4, labels=False
        )
        model = OrdinalProbit(fdr=0.1, chains=1, draws=1000).fit(X, y)
        sure = model.markers_.query("probability > 0.9")["marker"].str[1:].astype(int)
        panel = OrdinalProbit(chains=1, draws=1000).fit(X, y).get_support(indices=True)
        row = {}
        for name, chosen in {
            "panel": panel,
            "fdr 0.1": model.get_support(indices=True),
            "> 0.9": sure,
        }.items():
            row[name, "found of 4"], row[name, "false share"] = (
                sum(chosen < 4),
                sum(chosen >= 4) / max(len(chosen), 1),
            )
        rows.append(pd.Series(row))
    return pd.DataFrame(rows).mean()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("Shuffled labels: % of runs that select a gene")
    print(
        pd.DataFrame({name: shuffled(name) for name in ORDERS}).T.round(1), flush=True
    )
    matrices = {
        "leukemia": load("leukemia")[0].X.to_numpy(),
        "normal": rng.normal(size=(300, 2000)),
    }
    table = {
        (name, genes): planted(X, genes)
        for name, X in matrices.items()
        for genes in (15, 50, 500)
    }
    print(pd.DataFrame(table).T.round(2).to_string())
