"""From a posterior to one recommended panel (chapter 06)."""

import numpy as np

from bmslit.panel.model import Evidence, Panel, with_each
from bmslit.panel.priors import LogPrior

# a most probable panel with less probability than this is an accident among many
DOMINANT = 0.05
NEEDED = 10  # the odds at which a panel must take one more feature


def gains(score: Evidence | LogPrior, panel: Panel, columns: np.ndarray) -> np.ndarray:
    """How much the log evidence, or the log prior, rises when each of these columns
    joins the panel.
    """
    return score.score(with_each(panel, columns)) - score.score(
        np.array([panel], dtype=int)
    )


def consensus(evidence: Evidence, prior: LogPrior, inclusion: np.ndarray) -> Panel:
    """The features that are more probable than not, which makes the fewest errors on
    average.

    Stand-ins share their probability, so that rule alone may keep two of them, or none.
    A member that adds no evidence to the others is therefore dropped, and a feature
    that they plainly need is added.
    """
    ranked = np.argsort(-inclusion.round(9), kind="stable")
    most = len(prior.by_size) - 1
    panel = ranked[
        : np.clip((inclusion > 0.5).sum(), max(1, prior.allowed()[0]), most)
    ].tolist()
    for member in panel[:0:-1]:
        rest = tuple(j for j in panel if j != member)
        if (
            len(rest) in prior.allowed()
            and gains(evidence, rest, np.array([member])) < 0
        ):
            panel.remove(member)
    while len(panel) < most:
        others = np.setdiff1d(ranked, panel)
        odds = gains(evidence, tuple(panel), others) + gains(
            prior, tuple(panel), others
        )
        if odds.max() < np.log(NEEDED):
            break
        panel.append(others[odds.round(8).argmax()])
    return tuple(sorted(panel))
