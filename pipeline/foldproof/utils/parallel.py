"""Spreading work over the cores that this process may use, or over a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any, Literal

from tqdm import tqdm
lazy from joblib.externals.loky import get_reusable_executor

from foldproof.utils.cluster import WorkerPool, cluster
from foldproof.utils.cores import native_threads, usable_cores
from foldproof.utils.errors import InputError

# `here` is for work that shares too much memory with the caller to leave its process.
Place = Literal["processes", "threads", "here"]

# Starting worker processes takes longer than this many small jobs.
_WORTH_PROCESSES = 1000
_CHUNKS_AHEAD = 4
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
# Without these, glibc hands each chunk's arrays back to the system, and faults them in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


def progress(total: int, description: str, unit: str = "file") -> tqdm:
    """A progress bar that shows on a terminal only."""
    return tqdm(total=total, desc=description, unit=unit, disable=None, leave=False, delay=0.5)


def map_chunks[Item, Result](
    work: Callable[[Sequence[Item]], Result],
    items: Sequence[Item],
    description: str,
    chunk_size: int = 128,
    prefer: Place = "processes",
) -> Iterator[Result]:
    """Yield `work(chunk)` for each chunk of `items`, in order.

    `work` may run on another machine, and twice: it takes absolute paths, and leaves the store
    to its caller.
    """
    return map_loaded(work, lambda chunk: chunk, items, description, chunk_size, prefer)


def map_loaded[Loaded, Result, Item](
    work: Callable[[Loaded], Result],
    load: Callable[[Sequence[Item]], Loaded],
    items: Sequence[Item],
    description: str,
    chunk_size: int,
    prefer: Place = "processes",
) -> Iterator[Result]:
    """Yield `work(load(chunk))` in order. `load` runs in the caller, for a few chunks at a time."""
    if not len(items):
        return
    starts = range(0, len(items), chunk_size)
    with _pool(len(items), prefer) as pool, progress(len(items), description) as bar:
        submitted = (pool.submit(work, load(items[at : at + chunk_size])) for at in starts)
        pending: deque[Any] = deque()
        try:
            for start in starts:
                pending.extend(
                    islice(submitted, max(0, _CHUNKS_AHEAD * pool.size() - len(pending)))
                )
                yield pending.popleft().result()
                bar.update(min(chunk_size, len(items) - start))
        finally:
            for future in pending:
                future.cancel()


def _pool(count: int, prefer: Place) -> AbstractContextManager[WorkerPool]:
    if prefer != "here" and (address := os.environ.get("FOLDPROOF_SCHEDULER")):
        return cluster(address)
    cores = usable_cores()
    if prefer == "processes" and count >= _WORTH_PROCESSES and cores > 1:
        return _processes(cores)
    return _threads(cores)


@contextmanager
def _threads(cores: int) -> Iterator[WorkerPool]:
    with native_threads(1), ThreadPoolExecutor(cores) as executor:
        yield WorkerPool(executor.submit, lambda: cores)


@contextmanager
def _processes(cores: int) -> Iterator[WorkerPool]:
    environment = dict.fromkeys(_THREAD_COUNTS, "1") | _KEEP_MEMORY
    executor = get_reusable_executor(cores, timeout=300, env=environment)
    try:
        yield WorkerPool(executor.submit, lambda: cores)
    except BrokenExecutor:
        raise InputError(
            "A worker process died, most likely for lack of memory. Run it again with fewer "
            "workers: LOKY_MAX_CPU_COUNT sets how many."
        ) from None
