"""Parallel work gives the same results locally and on a real Dask cluster of two workers."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from foldproof.data.modalities.image import scan
from foldproof.data.raw_files import RawFile
from foldproof.utils import cluster, parallel
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_file
from foldproof.utils.parallel import map_chunks
from helpers import draw, draw_pairs, grid, save, scene, snapshot

distributed = pytest.importorskip("distributed")


class Cluster:
    """A Dask scheduler and its workers on this machine, each in a process of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []

    def start(self):
        self._start("scheduler", "--port=0", "--dashboard-address=127.0.0.1:0")
        self.client = distributed.Client(
            scheduler_file=str(self.folder / "scheduler.json"), set_as_default=False
        )
        self.address = json.loads((self.folder / "scheduler.json").read_text())["address"]
        self.add_worker()
        self.add_worker()
        self.client.wait_for_workers(2, timeout=60)

    def add_worker(self):
        options = ("--no-nanny", "--nthreads=2", "--dashboard-address=127.0.0.1:0")
        self._start("worker", *options, f"--local-directory={self.folder}")

    def count_tasks(self):
        return self.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def _start(self, role, *options):
        paths = [
            Path(__file__).parent,
            Path(__file__).parents[1],
            Path(cluster.__file__).parents[2],
        ]
        shared = ("--host=127.0.0.1", "--no-dashboard", "--scheduler-file=scheduler.json")
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", role, *shared, *options],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    running = Cluster(tmp_path_factory.mktemp("dask"))
    try:
        running.start()
        yield running
        running.client.close()
    finally:
        running.stop()


def run_locally_and_on_cluster(dask, monkeypatch, produce):
    """Return what `produce("local")` gives in this process, and `produce("remote")` with Dask."""
    local = produce("local")
    n_tasks_before = dask.count_tasks()
    monkeypatch.setenv("FOLDPROOF_SCHEDULER", dask.address)
    remote = produce("remote")
    assert dask.count_tasks() > n_tasks_before
    return local, remote


def manifest_and_masks(work, _):
    """Build the manifest and the masks from scratch, and return their bytes."""
    for folder in (".foldproof", "data/manifests", "data/masks"):
        shutil.rmtree(work.root / folder, ignore_errors=True)
    work.run("manifest")
    return snapshot(work.root / "data/manifests", work.root / "data/masks")


def test_masks_and_manifest_have_the_same_bytes(work, dask, monkeypatch):
    work.use_masks()
    draw_pairs(work.raw, range(70))
    local, remote = run_locally_and_on_cluster(dask, monkeypatch, partial(manifest_and_masks, work))
    assert local == remote and len(local) > 70


def kill_first_worker(marker, scan_chunk, *arguments):
    """Kill the worker that removes the file `marker`, with its chunk unfinished; others scan."""
    try:
        marker.unlink()
    except FileNotFoundError:
        return scan_chunk(*arguments)
    os.kill(os.getpid(), 9)


def real_scan_chunk(*arguments):
    return scan._scan_chunk(*arguments)


def test_a_worker_killed_midway_changes_nothing(work, dask, monkeypatch, tmp_path):
    draw(work.raw, *grid(numbers=range(50)))
    save(work.raw, {"a/cat/x.png": scene(0), "b/cat/x.jpg": scene(0)})
    marker = tmp_path / "marker"

    def produce(where):
        if where == "remote":
            marker.touch()
            monkeypatch.setattr(
                scan, "_scan_chunk", partial(kill_first_worker, marker, real_scan_chunk)
            )
        return manifest_and_masks(work, where)

    local, remote = run_locally_and_on_cluster(dask, monkeypatch, produce)
    assert local == remote and len(work.table("links")) == 1
    assert sum(process.poll() is not None for process in dask.processes) == 1


def test_features_are_the_same_and_the_model_is_not_sent_with_each_job(
    dask, monkeypatch, tmp_path, small_backbones
):
    from foldproof.baselines.backbones.features import FeatureMaps, Features
    from foldproof.baselines.backbones.files import find_backbone
    from foldproof.data.inputs import Pixels

    draw(tmp_path / "raw", *grid(numbers=range(4)))
    files = [RawFile(path, hash_file(path)) for path in sorted(tmp_path.rglob("*.png"))]
    backbone = find_backbone("vit", small_backbones)

    def produce(where):
        store = tmp_path / where
        maps = FeatureMaps(store, backbone, 32, [1.0], 2)
        arrays = []
        for inputs in (Pixels(store, 16), Features(store, backbone, 32), maps):
            inputs.prepare(files)
            arrays.append(inputs.arrays([file.sha for file in files])[:].tobytes())
        return arrays

    job_sizes = []
    submit = distributed.Client.submit

    def measuring_submit(client, function, versions, job, **options):
        job_sizes.append(len(job))
        return submit(client, function, versions, job, **options)

    monkeypatch.setattr(distributed.Client, "submit", measuring_submit)
    local, remote = run_locally_and_on_cluster(dask, monkeypatch, produce)
    assert local == remote
    assert max(job_sizes) < 10_000 < (small_backbones / "vit/model.safetensors").stat().st_size


def test_what_goes_wrong_on_a_worker_reaches_the_user_as_an_input_error(
    dask, monkeypatch, tmp_path
):
    monkeypatch.setenv("FOLDPROOF_SCHEDULER", dask.address)
    with pytest.raises(InputError, match="Every worker must see the data"):
        scan.scan(tmp_path / "unshared", ["a.png"], tmp_path)
    monkeypatch.setattr(cluster, "_installed_versions", lambda: {"pillow": "1.0"})
    with pytest.raises(InputError, match=r"Expected pillow 1\.0 on every Dask worker"):
        list(map_chunks(len, [1], ""))


def test_no_scheduler_and_no_dask_are_one_line_each(work, monkeypatch):
    draw(work.raw, *grid(numbers=[1]))
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unanswered.getsockname()[1]}", "nonsense://"):
            monkeypatch.setenv("FOLDPROOF_SCHEDULER", address)
            assert "`dask scheduler`" in work.run("manifest", status=2).splitlines()[-1]
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "foldproof[dask]" in work.run("manifest", status=2).splitlines()[-1]


def threads_in_use(_):
    """Return this worker's process id, and the most threads that OpenCV or BLAS would use."""
    np.ones((8, 8)) @ np.ones((8, 8))
    blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    time.sleep(0.01)
    return os.getpid(), max([cv2.getNumThreads(), *blas])


@pytest.mark.parametrize("cores", [1, 2])
def test_local_workers_keep_to_the_cores_allowed(monkeypatch, cores):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", str(cores))
    monkeypatch.setattr(parallel, "_WORTH_PROCESSES", 0)
    before = cv2.getNumThreads()
    processes, threads = zip(*map_chunks(threads_in_use, range(8), "", 1), strict=True)
    assert len(set(processes)) <= cores and set(threads) == {1}
    assert cv2.getNumThreads() == before
