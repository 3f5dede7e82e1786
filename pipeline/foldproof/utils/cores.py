"""Count the cores that this process may use, and limit the threads of native libraries."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

lazy import joblib
lazy from threadpoolctl import ThreadpoolController


def usable_cores() -> int:
    """Return the fewest cores that the machine, affinity, cgroup and LOKY_MAX_CPU_COUNT allow."""
    return joblib.cpu_count()


@contextmanager
def native_threads(limit: int) -> Iterator[None]:
    """Hold BLAS, OpenMP and OpenCV to at most `limit` threads inside the block.

    They size their pools by the machine, whatever a container's quota.
    """
    with ExitStack() as restore_network:
        for pool in ThreadpoolController().lib_controllers:
            previous = pool.num_threads or 0
            if previous > limit:
                restore_network.callback(pool.set_num_threads, previous)
                pool.set_num_threads(limit)
        cv2 = sys.modules.get("cv2")
        if cv2 and cv2.getNumThreads() > limit:
            restore_network.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(limit)
        yield
