"""Spread work over the cores that this process may use, or over a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any, Literal

from tqdm import tqdm
lazy from joblib.externals.loky import get_reusable_executor

from foldproof.utils.cluster import WorkerPool, dask_pool
from foldproof.utils.cores import native_threads, usable_cores
from foldproof.utils.errors import InputError

# `processes` and `threads` give way to a Dask cluster where one is set. `here` always means local
# threads: it is for work that shares too much memory with the caller to leave its process.
PoolKind = Literal["processes", "threads", "here"]

# Starting worker processes takes longer than this many small jobs.
_WORTH_PROCESSES = 1000
_CHUNKS_AHEAD_PER_WORKER = 4
_THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
# Without these, glibc hands each chunk's arrays back to the system, and faults them in again.
_MALLOC_SETTINGS = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
_LARGE_BLOCK_BYTES = 16 << 20


def progress(total: int, description: str, unit: str = "file") -> tqdm:
    """Return a progress bar that shows on a terminal only."""
    return tqdm(total=total, desc=description, unit=unit, disable=None, leave=False, delay=0.5)


def status(description: str) -> tqdm:
    """Return a context that says on a terminal what is being done, for work that has no count."""
    return tqdm(desc=description, bar_format="{desc}...", disable=None, leave=False)


def map_chunks[Item, Result](
    work: Callable[[Sequence[Item]], Result],
    items: Sequence[Item],
    description: str,
    chunk_size: int = 128,
    prefer: PoolKind = "processes",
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
    prefer: PoolKind = "processes",
) -> Iterator[Result]:
    """Yield `work(load(chunk))` in order. `load` runs in the caller, for a few chunks at a time."""
    if not len(items):
        return
    starts = range(0, len(items), chunk_size)
    with _choose_pool(len(items), prefer) as pool, progress(len(items), description) as bar:
        # A generator: a chunk is loaded and submitted only when its future is taken.
        futures = (pool.submit(work, load(items[start : start + chunk_size])) for start in starts)
        pending: deque[Any] = deque()
        try:
            for start in starts:
                n_free_slots = max(0, _CHUNKS_AHEAD_PER_WORKER * pool.size() - len(pending))
                pending.extend(islice(futures, n_free_slots))
                yield pending.popleft().result()
                bar.update(min(chunk_size, len(items) - start))
        finally:
            for future in pending:
                future.cancel()


def _choose_pool(n_items: int, prefer: PoolKind) -> AbstractContextManager[WorkerPool]:
    """Return the cluster if one is set, else processes if they pay off, else threads."""
    if prefer != "here" and (address := os.environ.get("FOLDPROOF_SCHEDULER")):
        return dask_pool(address)
    cores = usable_cores()
    if prefer == "processes" and n_items >= _WORTH_PROCESSES and cores > 1:
        return _process_pool(cores)
    return _thread_pool(cores)


@contextmanager
def _thread_pool(cores: int) -> Iterator[WorkerPool]:
    # It is too late for `_MALLOC_SETTINGS`, but freeing one large block raises the same thresholds.
    bytes(_LARGE_BLOCK_BYTES)
    with native_threads(1), ThreadPoolExecutor(cores) as executor:
        yield WorkerPool(executor.submit, lambda: cores)


@contextmanager
def _process_pool(cores: int) -> Iterator[WorkerPool]:
    environment = dict.fromkeys(_THREAD_COUNT_VARIABLES, "1") | _MALLOC_SETTINGS
    executor = get_reusable_executor(cores, timeout=300, env=environment)
    try:
        yield WorkerPool(executor.submit, lambda: cores)
    except BrokenExecutor:
        raise InputError(
            "A worker process died, most likely for lack of memory. Run it again with fewer "
            "workers: LOKY_MAX_CPU_COUNT sets how many."
        ) from None
