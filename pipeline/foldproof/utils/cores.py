"""How many cores this process may use, and holding native libraries to that."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

lazy import joblib
lazy from threadpoolctl import ThreadpoolController


def usable_cores() -> int:
    """The fewest that the machine, the affinity, the cgroup and LOKY_MAX_CPU_COUNT allow."""
    return joblib.cpu_count()


@contextmanager
def native_threads(most: int) -> Iterator[None]:
    """BLAS, OpenMP and OpenCV size their pools by the machine, whatever a container's quota."""
    with ExitStack() as undo:
        for pool in ThreadpoolController().lib_controllers:
            if (before := pool.num_threads or 0) > most:
                undo.callback(pool.set_num_threads, before)
                pool.set_num_threads(most)
        if (cv2 := sys.modules.get("cv2")) and (before := cv2.getNumThreads()) > most:
            undo.callback(cv2.setNumThreads, before)
            cv2.setNumThreads(most)
        yield
