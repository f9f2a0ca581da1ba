"""numba's decorator, with its cache wherever one can be written."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cached_njit(**flags: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit(cache=True)`, or without the cache in a read-only install and home."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **flags)(function)
        except RuntimeError:  # numba found no folder that it may write to
            return njit(**flags)(function)

    return decorate
