"""All 2^21 partitions under `NoisyPartition`, beside its formula in batched NumPy. CPU
time, one core.
"""

from time import process_time

import numpy as np

from bmslit import NoisyPartition, NormalWishart, PanelSelector, Wishart
from bmslit.panel.noisy import log_evidence
from bmslit.parallel import single_blas

P, N, BATCH = 21, 206, 2000


def main() -> None:
    rng, y = np.random.default_rng(0), np.arange(N) % 2
    X = rng.normal(size=(N, P)) + np.outer(y, np.arange(P) == 0)
    model = NoisyPartition(
        NormalWishart.from_moments(0, 1, 1, 0.01), Wishart.from_moments(10, 1)
    )
    selector, times = PanelSelector(model, search="exact", n_jobs=1), []
    for _ in range(4):  # the first run compiles
        start = process_time()
        fitted = selector.fit(X, y).model_
        times.append(process_time() - start)

    # NumPy is timed on a random sample of the partitions, and does not add up the
    # posterior.
    sizes, counts = np.unique(rng.binomial(P, 0.5, 30 * BATCH), return_counts=True)
    batches = [
        rng.random((min(BATCH, count - done), P)).argsort()[:, :size]
        for size, count in zip(sizes, counts, strict=True)
        for done in range(0, count, BATCH)
    ]
    with single_blas():
        start = process_time()
        scores = [
            log_evidence(fitted.priors_, fitted.moments_, batch, fitted.noise_)
            for batch in batches
        ]
        theirs = (process_time() - start) / counts.sum() * 2**P
    gap = max(
        np.abs(fitted.evidence_.score(b) - s).max()
        for b, s in zip(batches, scores, strict=True)
    )
    assert gap < 1e-8, gap

    print(f"NoisyPartition, whole posterior at P = {P}: {min(times):6.2f} s")
    print(f"Batched NumPy, scaled up from {counts.sum():,}:   {theirs:6.2f} s")
    print(
        f"Ratio: {theirs / min(times):.0f} (largest difference in log evidence: "
        f"{gap:.0e})"
    )


if __name__ == "__main__":
    main()
