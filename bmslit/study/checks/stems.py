"""The ways in which ids such as 'P07_T1' can be cut, so that some share a stem."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter

import pandas as pd

from bmslit.study.hints import WORD

MOST_PARTS = 12
STEMS = "the ids' stems"  # what a note calls this source of subjects


def ways_to_group(ids: pd.Series) -> Iterator[pd.Series]:
    """Each different way in which a stem groups these ids."""
    parts = [WORD.findall(name) for name in ids]
    seen = set()
    for stem in _ways_to_cut(min(max(map(len, parts)), MOST_PARTS)):
        stems = pd.Series([" ".join(stem(each)) for each in parts], ids.index, object)
        numbers = pd.factorize(stems)[0]
        if 1 < numbers.max() < len(ids) - 1 and numbers.tobytes() not in seen:
            seen.add(numbers.tobytes())
            yield stems.mask(stems == "").rename(STEMS)


def _ways_to_cut(longest: int) -> Iterator[Callable[[list[str]], list[str]]]:
    """'P07_T1' has the parts P, 07, T and 1. A stem is some of them."""
    for k in range(1, longest):
        for kept in (
            slice(k),
            slice(-k),
            slice(k, None),
            slice(-k, None),
            slice(k, k + 1),
        ):
            yield itemgetter(kept)
        yield partial(_without_part, k)
        yield partial(_through_number, k)


def _without_part(k: int, parts: list[str]) -> list[str]:
    return parts[:k] + parts[k + 1 :]


def _through_number(k: int, parts: list[str]) -> list[str]:
    """The parts up to the k-th number, so that 'P7' and 'P7_repeat' share a stem."""
    ends = [place + 1 for place, part in enumerate(parts) if part.isdigit()]
    return parts[: ends[k - 1]] if len(ends) >= k else parts
