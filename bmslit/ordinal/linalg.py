"""The compiler's settings, and three BLAS and LAPACK routines that compiled code can call.

NumPy's own `@` and `inv` also work under numba, but they ignore symmetry, which doubles the work.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import njit, types
from numba.extending import get_cython_function_address

Array = np.ndarray
compiled = njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract"})


def _routine(library: str, name: str, arguments: int) -> Any:
    """SciPy's routine, linked by name so that numba can cache its callers. Every argument is a pointer."""
    add_symbol(f"bmslit_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"bmslit_{name}", types.void(*[types.voidptr] * arguments))


_syrk = _routine("blas", "dsyrk", 10)
_potrf = _routine("lapack", "dpotrf", 5)
_potri = _routine("lapack", "dpotri", 5)
_LETTERS = np.frombuffer(b"LT", np.uint8)


@compiled
def gram(A: Array) -> Array:
    """The upper triangle of A A'."""
    G, size, scale = np.zeros((len(A), len(A))), np.array(A.shape, np.int32), np.array((1.0, 0.0))
    lower, transpose, n, p = _LETTERS.ctypes, _LETTERS[1:].ctypes, size.ctypes, size[1:].ctypes
    _syrk(lower, transpose, n, p, scale.ctypes, A.ctypes, p, scale[1:].ctypes, G.ctypes, n)
    return G


@compiled
def invert(G: Array) -> Array:
    """Replace a positive definite matrix, given by its upper triangle, with its inverse."""
    size = np.array(G.shape, np.int32)
    lower, n, status = _LETTERS.ctypes, size.ctypes, size[1:].ctypes
    if len(G):
        _potrf(lower, n, G.ctypes, n, status)
        _potri(lower, n, G.ctypes, n, status)
    for i in range(len(G)):
        for j in range(i):
            G[i, j] = G[j, i]
    return G


@compiled
def dot(a: Array, b: Array) -> float:
    """a'b. For short vectors, a loop is faster than a call to BLAS."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def add(total: Array, weight: float, a: Array) -> None:
    """total += weight * a, with no temporary array."""
    for i in range(len(a)):
        total[i] += weight * a[i]
