"""Accuracy on ordered stages: `python benchmarks/gse6099.py paper|defaults [SPLITS]`,
with BMSLIT_DATA set.

`paper` runs the protocol of Madahian et al. on GSE6099 with the screen before and
inside the split, on real and on shuffled labels. `defaults` sets `OrdinalProbit()`
beside tuned peers on five studies.
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bmslit
from bmslit import parallel
from bmslit.evaluate.madahian import half_splits, protocol, rank_probes

ORDERS = {
    "gse6099_oppar": "Benign,PIN,PCA,MET",
    "gse6099_desouto92": "Benign,PIN,PCA,MET",
    "leukemia": None,
    "hcc_methylation": "Normal,Cirrhosis non-HCC,Tumor",
    "pancreatic_urine": "Control,Benign,PDAC",
}


def data(name: str) -> Path:
    return next(Path(os.environ["BMSLIT_DATA"]).glob(name))


def load(name: str) -> tuple[bmslit.Study, pd.Index]:
    """A study and its subjects. In GSE6099, titles that end in a and b are one sample
    measured twice. The values are taken as published, as the paper takes them.
    """
    if name == "leukemia":
        study = bmslit.load_example(name, normalize="none")
        return study, study.X.index
    study = bmslit.read_study(
        data(f"studies/{name}.csv*"),
        label="label",
        order=ORDERS[name],
        normalize="none",
    )
    titles = pd.read_csv(data("studies/gse6099_oppar.samples.csv"), index_col=0)[
        "title"
    ].str.rstrip("ab")
    return study, study.X.index.map(lambda sample: titles.get(sample, sample))


def paper(count: int) -> None:
    study, subjects = load("gse6099_oppar")
    X, rng, tables = study.X.to_numpy(), np.random.default_rng(0), {}

    def run(y: pd.Series, splits: list, first: bool) -> pd.DataFrame:
        return protocol(
            X,
            y,
            splits,
            rank_probes(X, y.cat.codes.to_numpy(np.int64)) if first else None,
        )

    one = ~subjects.duplicated()
    for place, first in (("inside", False), ("first", True)):
        start = time.process_time()
        tables["real", place] = run(
            study.y, half_splits(study.y, subjects, count), first
        )
        print(
            f"screen {place}: {time.process_time() - start:.0f} s of CPU for {count} "
            "splits"
        )
    X = X[one]
    shuffles = [
        study.y[one].sample(frac=1, random_state=rng) for _ in range(count // 2)
    ]
    for place, first in (("inside", False), ("first", True)):
        tables["shuffled", place] = pd.concat(
            run(y, half_splits(y, splits=1), first) for y in shuffles
        )
    grouped = pd.concat(tables, names=["labels", "screen"]).groupby(
        ["labels", "screen", "method", "genes"]
    )
    print(
        (100 * grouped.mean().assign(se=grouped["overall"].sem())).round(1).to_string()
    )


def peers(genes: int) -> dict:
    """Each keeps the best genes by F test and tunes itself by inner
    cross-validation.
    """
    strengths = np.logspace(-2, 2, 5)
    lasso = OneVsRestClassifier(
        LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0)
    )
    tuned = {
        "ridge": GridSearchCV(
            LogisticRegression(max_iter=1000),
            {"C": strengths},
            cv=3,
            scoring="neg_log_loss",
        ),
        "lasso": GridSearchCV(
            lasso, {"estimator__C": strengths}, cv=3, scoring="neg_log_loss"
        ),
        "SVM": GridSearchCV(
            SVC(), {"C": strengths[:4], "kernel": ["linear", "rbf"]}, cv=3
        ),
        "forest": RandomForestClassifier(300, random_state=0),
    }
    return {
        name: make_pipeline(
            SimpleImputer(), StandardScaler(), SelectKBest(k=genes), model
        )
        for name, model in tuned.items()
    }


def one_split(
    study: bmslit.Study, subjects: pd.Index, train: np.ndarray, test: np.ndarray
) -> dict:
    X = study.preparation().fit(study.X.iloc[train]).transform(study.X)
    y = study.y.cat.codes.to_numpy()
    seen, new = (X.iloc[train], y[train]), X.iloc[test]
    model = bmslit.OrdinalProbit(n_jobs=1).fit(*seen, groups=subjects[train])
    found = {
        ("all", "default"): model.predict(new),
        ("10", "default"): model.panel_proba(new, 10).argmax(1),
    }
    found["recommended", "default"] = model.panel_proba(
        new, size := model.get_support().sum()
    ).argmax(1)
    for name, options in {
        "cumulative": {"form": "cumulative"},
        "pareto": {"prior": "pareto"},
    }.items():
        # long enough to predict with
        other = bmslit.OrdinalProbit(chains=1, draws=1000, **options)
        found["all", name] = other.fit(*seen, groups=subjects[train]).predict(new)
    for label, genes in (("all", 400), ("10", 10)):
        found |= {
            (label, name): peer.fit(*seen).predict(new)
            for name, peer in peers(genes).items()
        }
    scores = {
        key: 100 * np.mean(predicted == y[test]) for key, predicted in found.items()
    }
    return scores | {
        ("recommended", "size"): size,
        ("all", "% converged"): 100 * model.converged_,
    }


def defaults(count: int) -> None:
    for name in ORDERS:
        study, subjects = load(name)
        tasks = [
            (study, subjects, *split) for split in half_splits(study.y, subjects, count)
        ]
        table = pd.DataFrame(list(parallel.run(one_split, tasks, 1)))
        table = table.set_axis(
            pd.MultiIndex.from_tuples(table.columns), axis=1
        ).sort_index(axis=1)
        paired = table.apply(lambda column: column - table[column.name[0], "default"])  # noqa: B023
        summary = pd.DataFrame(
            {
                "mean": table.mean(),
                "se": table.sem(),
                "se against default": paired.sem(),
            }
        )
        print(f"\n{name}\n{summary.round(1)}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"paper": paper, "defaults": defaults}[sys.argv[1]](
        int(sys.argv[2]) if sys.argv[2:] else 50
    )
