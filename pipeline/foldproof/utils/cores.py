"""Count the cores that this process may use, and limit the threads of native libraries."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

lazy import joblib
lazy from threadpoolctl import ThreadpoolController


def usable_cores() -> int:
    """Return the fewest cores that the machine, affinity, cgroup and LOKY_MAX_CPU_COUNT allow."""
    return joblib.cpu_count()


@lru_cache(maxsize=1)
def _native_pools(n_modules: int) -> list[Any]:
    """Find the loaded libraries' pools. That is slow, and only an import can add to them."""
    return ThreadpoolController().lib_controllers


@contextmanager
def native_threads(limit: int) -> Iterator[None]:
    """Hold BLAS, OpenMP and OpenCV to at most `limit` threads inside the block.

    They size their pools by the machine, whatever a container's quota.
    """
    with ExitStack() as restore:
        for pool in _native_pools(len(sys.modules)):
            previous = pool.num_threads or 0
            if previous > limit:
                restore.callback(pool.set_num_threads, previous)
                pool.set_num_threads(limit)
        cv2 = sys.modules.get("cv2")
        if cv2 and cv2.getNumThreads() > limit:
            restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(limit)
        yield
