"""Gene-set cohesion on public annotations: `python benchmarks/cohesion.py`, with
BMSLIT_DATA set.

Reactome pathways should be cohesive in annotations that come from elsewhere, and random
lists should not. Then the top 100 genes of three rankings of GSE6099 are compared over
half splits, as in the paper's Table 3.
"""

import numpy as np
import pandas as pd
from gse6099 import data, load
from scipy.stats import kstest

from bmslit import OrdinalProbit
from bmslit.evaluate.cohesion import Cohesion, gene_names, read_annotations, top_genes
from bmslit.evaluate.madahian import half_splits

rng, (study, subjects) = np.random.default_rng(0), load("gse6099_oppar")
probe_map = data("studies/gse6099_oppar.features.csv")
reactome = read_annotations(data("genesets/ReactomePathways.gmt"))
symbols = gene_names(study.X.columns, reactome, probe_map)
pathways = [
    symbols.index[symbols.isin(genes)] for _, genes in reactome.groupby("term")["gene"]
]
pathways = [probes for probes in pathways if 20 <= symbols[probes].nunique() <= 100][
    ::4
]
halves = [
    (study.X.iloc[train], study.y.iloc[train])
    for train, _ in half_splits(study.y, subjects, 20)
]
fits = [(OrdinalProbit("cumulative").fit(X, y), X, y) for X, y in halves]

for name in ("go_bp_human.gmt.gz", "gene2pubmed_human.tsv.gz"):
    links = read_annotations(data(f"genesets/{name}"))
    cohesion = Cohesion(links, genes := gene_names(study.X.columns, links, probe_map))
    real = pd.DataFrame(
        cohesion.test(genes.reindex(probes).dropna(), 199) for probes in pathways
    )
    random = pd.DataFrame(
        cohesion.test(rng.choice(cohesion.genes, 100, False), 199, i)
        for i in range(400)
    )
    print(f"\n{name}: {len(cohesion.genes)} genes")
    print(f"{len(real)} pathways: {(real['p'] <= 0.05).mean():.0%} have p <= 0.05")
    for column in ("p", "fisher_p"):
        share = (random[column] <= 0.05).mean()
        uniform = kstest(random[column], "uniform").pvalue
        print(
            f"{len(random)} random lists, {column}: {share:.1%} <= 0.05; test of "
            f"uniformity {uniform:.2g}"
        )
    lists = [item for fit in fits for item in top_genes(*fit, genes).items()]
    table = pd.DataFrame(
        [cohesion.test(best, 199) for _, best in lists], [method for method, _ in lists]
    )
    print(table.groupby(level=0).mean().round(3))
