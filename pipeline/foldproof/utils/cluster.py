"""Run chunks of work on the Dask cluster that FOLDPROOF_SCHEDULER names."""

import logging
import pickle
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple
lazy from importlib.metadata import distributions

lazy import cloudpickle
lazy from distributed import Client, KilledWorker
lazy from distributed.comm.core import CommClosedError

from foldproof import __version__
from foldproof.utils.errors import InputError

_SECONDS_TO_CONNECT = 10
# The store names results after the caller's libraries, so workers must compute with the same.
_LIBRARIES = ("numpy", "opencv-python-headless", "pillow", "torch", "transformers")


class WorkerPool(NamedTuple):
    """Runs chunks: `submit(work, chunk)` returns a future, and `size()` the number of workers."""

    submit: Callable[..., Any]
    size: Callable[[], int]


@contextmanager
def dask_pool(address: str) -> Iterator[WorkerPool]:
    """Yield the workers of the scheduler at `address`, and explain any failure of the cluster."""
    setting = f"FOLDPROOF_SCHEDULER={address}"
    if find_spec("distributed") is None:
        raise InputError(
            f"{setting}: expected Dask, found it not installed. Run `pip install "
            "'foldproof[dask]'`, or unset the variable."
        )
    # It would log a lost connection with a traceback, beside the line that is raised below.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except OSError, ValueError:
        raise InputError(
            f"{setting}: expected a Dask scheduler at that address, found none. Start one with "
            "`dask scheduler`, or unset the variable."
        ) from None

    def submit(work: Callable[[Any], Any], chunk: Any) -> Any:
        # As bytes, so that the scheduler need not import what the work does.
        job = cloudpickle.dumps((work, chunk))
        return client.submit(_run_job, _installed_versions(), job, pure=False)

    def size() -> int:
        """Count the workers' threads anew each time, since workers come and go."""
        if client.status != "running":
            raise CommClosedError
        return max(1, sum(client.nthreads().values()))

    try:
        if not client.nthreads():
            print(f"Waiting for a worker: `dask worker {address}` starts one.", file=sys.stderr)
        yield WorkerPool(submit, size)
    except KilledWorker:
        raise InputError(
            f"{setting}: several workers died on one chunk, most likely for lack of memory. "
            "Raise their --memory-limit."
        ) from None
    except CancelledError, CommClosedError:
        raise InputError(
            f"{setting}: the scheduler went away. Run it again: finished work is in the store."
        ) from None
    finally:
        client.close()


def _run_job(expected_versions: dict[str, str], job: bytes) -> Any:
    """Run a pickled job on a worker, if its libraries have the same versions as the caller's."""
    for name, version in _installed_versions().items():
        expected = expected_versions.get(name, version)
        if expected != version:
            raise InputError(
                f"Expected {name} {expected} on every Dask worker, as here, found {version}. "
                "Install the same versions on all machines."
            )
    work, chunk = pickle.loads(job)
    return work(chunk)


@cache
def _installed_versions() -> dict[str, str]:
    libraries = {
        name: distribution.version
        for name in _LIBRARIES
        for distribution in distributions(name=name)
    }
    return {"foldproof": __version__, **libraries}
