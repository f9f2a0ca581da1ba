"""The panel searches beside their fastest peers, on one core, in CPU seconds.

    python benchmarks/search_speed.py [exact] [sampled] [large]

`sampled` needs millipede (pip install millipede-regression, which brings PyTorch).
"""

import resource
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import bmslit


def simulate(n: int, p: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Features correlated 0.5 in blocks of 20; labels from a logistic model of five of
    them.
    """
    rng = np.random.default_rng(0)
    X = (
        rng.normal(size=(n, p))
        + rng.normal(size=(n, p // 20 + 1)).repeat(20, axis=1)[:, :p]
    ) / np.sqrt(2)
    signal = X[:, rng.choice(p, 5, replace=False)] @ rng.choice([-1, 1], 5)
    return pd.DataFrame(X).add_prefix("p"), (signal + rng.logistic(size=n) > 0).astype(
        int
    )


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least of several runs, so that compilation is not counted."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def schur_recursion(matrix: np.ndarray) -> np.ndarray:
    """Every principal log-determinant, breadth first: each feature doubles the stack of
    Schur complements.
    """
    stack, log_det = matrix[:, :, None], np.zeros(1)
    for _ in matrix:
        pivot, column, dropped = stack[0, 0], stack[1:, 0], stack[1:, 1:]
        stack = np.concatenate(
            [dropped, dropped - column[:, None] * (column / pivot)], axis=2
        )
        log_det = np.concatenate([log_det, log_det + np.log(pivot)])
    return log_det


def exact() -> None:
    X, y = simulate(206, 24)
    matrices = [
        np.eye(24) + part.T @ part
        for part in (X.values[y == 0], X.values[y == 1], X.values)
    ]
    assert np.isclose(
        schur_recursion(matrices[0])[-1], np.linalg.slogdet(matrices[0])[1]
    )
    peer = seconds(lambda: [schur_recursion(matrix) for matrix in matrices], 3)
    print(f"P = 24, NumPy Schur recursion, three determinants: {peer:.3f} s")
    prior = bmslit.NormalWishart.from_moments(
        mean=0, mean_var=1, precision=1, precision_var=0.02
    )
    for model in (bmslit.Conditional(), bmslit.Partition(prior)):
        selector = bmslit.PanelSelector(model, "exact", n_jobs=1)
        ours = seconds(lambda selector=selector: selector.fit(X, y))
        print(
            f"P = 24, {type(model).__name__}, the whole fit: {ours:.3f} s, "
            f"{peer / ours:.1f} times as fast"
        )


def sampled(runs: int = 6) -> None:
    """bmslit runs to the error that millipede reached; what difference is left counts
    as time x error^2.

    An error is the largest standard deviation of an inclusion probability over
    independent runs. That is noisy, so bmslit, whose runs are short, is measured on
    four sets of them.
    """
    import torch
    from millipede import NormalLikelihoodVariableSelector

    torch.set_num_threads(1)

    def ours(X: pd.DataFrame, y: np.ndarray, seed: int, error: float) -> np.ndarray:
        selector = bmslit.PanelSelector(
            search="sampled", random_state=seed, n_jobs=1, mc_error=error
        )
        return selector.fit(X, y).inclusion_

    def peer(X: pd.DataFrame, y: np.ndarray, seed: int, _: float) -> np.ndarray:
        table = X.assign(y=(y - y.mean()) / y.std())
        selector = NormalLikelihoodVariableSelector(
            table, "y", S=5.0, precompute_XX=X.shape[1] <= 5000
        )
        selector.run(T=4000, T_burnin=500, verbosity=None, seed=seed)
        return selector.pip.to_numpy()

    ours(*simulate(50, 600), 0, 0.1)
    for p in (1000, 20_000):
        (X, y), cost, error = simulate(200, p), {}, np.nan
        for method, sets in ((peer, 1), (ours, 4)):
            start = time.process_time()
            found = np.reshape(
                [method(X, y, seed, error) for seed in range(sets * runs)],
                (sets, runs, p),
            )
            error = np.sqrt(found.var(axis=1, ddof=1).max(axis=1).mean())
            each = (time.process_time() - start) / (sets * runs)
            cost[method] = each * error**2
            print(
                f"P = {p}, {method.__name__}: {each:.2f} s a run, error {error:.4f}",
                flush=True,
            )
        print(
            f"P = {p}: {cost[peer] / cost[ours]:.1f} times as fast as millipede, for "
            "the same error"
        )


def large() -> None:
    start = time.perf_counter()
    fit = bmslit.PanelSelector(search="exact", verbose=True).fit(*simulate(206, 36))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"P = 36, every core: {fit.visited_:,} in {time.perf_counter() - start:.0f} "
        f"s, {memory:.0f} MB"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or ["exact", "sampled"]:
            {"exact": exact, "sampled": sampled, "large": large}[name]()
