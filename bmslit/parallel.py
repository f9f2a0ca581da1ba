"""Independent tasks, through joblib: threads by default, or whatever backend the caller
has chosen.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from bmslit.errors import InputError

_libraries = cache(ThreadpoolController)


def connect(scheduler: str | None) -> None:
    """From now on, send this thread's tasks to the Dask cluster at that address, if
    there is one.
    """
    if scheduler is None:
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10)
        client.wait_for_workers(1, timeout=60)
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In a clone, run: pip install ".[cluster]"'
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler with a worker answers at {scheduler}: {error}"
        ) from None
    parallel_config(backend="dask", client=client)


def workers(n_jobs: int | None) -> int:
    """How many tasks run at once. None means every core."""
    return effective_n_jobs(n_jobs or -1)


def single_blas() -> Any:
    """A context in which BLAS uses one thread, so it neither competes with ours nor
    reorders its sums.
    """
    return _libraries().limit(limits=1, user_api="blas")


def run(
    task: Callable[..., Any], arguments: Iterable[tuple], n_jobs: int | None
) -> Iterator[Any]:
    """The results of `task(*a)` for each a, in order, whatever order they finish in."""
    with single_blas():
        pool = Parallel(n_jobs or -1, prefer="threads", return_as="generator")
        yield from pool(delayed(task)(*a) for a in arguments)


def progress(
    steps: Iterable[Any] | None, label: str, total: int | None = None, show: bool = True
) -> tqdm:
    """A progress bar on standard error, which appears only after two seconds, unless
    TQDM_DISABLE is set.
    """
    hidden: dict[str, Any] = {} if show else {"disable": True}
    return tqdm(steps, label, total, leave=False, delay=2, mininterval=1, **hidden)
