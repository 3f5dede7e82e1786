"""Against a real scheduler and two workers, each a process of its own."""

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
    def __init__(self, folder):
        self.folder, self.processes = folder, []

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

    def tasks_given(self):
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


def on_both(dask, monkeypatch, produce):
    """What `produce` gives in this process, and on the cluster."""
    here, before = produce("here"), dask.tasks_given()
    monkeypatch.setenv("FOLDPROOF_SCHEDULER", dask.address)
    there = produce("there")
    assert dask.tasks_given() > before
    return here, there


def manifest_and_masks(work, _):
    for folder in (".foldproof", "data/manifests", "data/masks"):
        shutil.rmtree(work.root / folder, ignore_errors=True)
    work.run("manifest")
    return snapshot(work.root / "data/manifests", work.root / "data/masks")


def test_masks_and_manifest_have_the_same_bytes(work, dask, monkeypatch):
    work.use_masks()
    draw_pairs(work.raw, range(70))
    here, there = on_both(dask, monkeypatch, partial(manifest_and_masks, work))
    assert here == there and len(here) > 70


def dying_once(fuse, scan_chunk, *arguments):
    """The first worker to get here is killed with its chunk unfinished."""
    try:
        fuse.unlink()
    except FileNotFoundError:
        return scan_chunk(*arguments)
    os.kill(os.getpid(), 9)


def real_scan_chunk(*arguments):
    return scan._scan_chunk(*arguments)


def test_a_worker_killed_midway_changes_nothing(work, dask, monkeypatch, tmp_path):
    draw(work.raw, *grid(numbers=range(50)))
    save(work.raw, {"a/cat/x.png": scene(0), "b/cat/x.jpg": scene(0)})
    fuse = tmp_path / "fuse"

    def produce(where):
        if where == "there":
            fuse.touch()
            monkeypatch.setattr(scan, "_scan_chunk", partial(dying_once, fuse, real_scan_chunk))
        return manifest_and_masks(work, where)

    here, there = on_both(dask, monkeypatch, produce)
    assert here == there and len(work.table("links")) == 1
    assert sum(process.poll() is not None for process in dask.processes) == 1


def test_features_are_the_same_and_the_model_stays_behind(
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
        found = []
        for inputs in (Pixels(store, 16), Features(store, backbone, 32), maps):
            inputs.prepare(files)
            found.append(inputs.arrays([file.sha for file in files])[:].tobytes())
        return found

    sizes, submit = [], distributed.Client.submit

    def measuring(client, function, versions, job, **options):
        sizes.append(len(job))
        return submit(client, function, versions, job, **options)

    monkeypatch.setattr(distributed.Client, "submit", measuring)
    here, there = on_both(dask, monkeypatch, produce)
    assert here == there
    assert max(sizes) < 10_000 < (small_backbones / "vit/model.safetensors").stat().st_size


def test_what_goes_wrong_on_a_worker_reaches_the_user_in_our_words(dask, monkeypatch, tmp_path):
    monkeypatch.setenv("FOLDPROOF_SCHEDULER", dask.address)
    with pytest.raises(InputError, match="Every worker must see the data"):
        scan.scan(tmp_path / "unshared", ["a.png"], tmp_path)
    monkeypatch.setattr(cluster, "_versions", lambda: {"pillow": "1.0"})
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
