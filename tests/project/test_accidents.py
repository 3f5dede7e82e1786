"""Full disks, kills, rival runs and changing inputs. benchmarks/accidents.py kills at random."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock

from foldproof.project.stages import STAGES
from foldproof.project.stages import manifest as manifest_stage
from helpers import TINY, draw, grid, picture, save, shell, snapshot, write


@pytest.fixture
def finished(work):
    """Run every stage of a small benchmark with one fold."""
    draw(work.raw, *grid(numbers=range(5)))
    work.baseline = TINY | {"steps": 2}
    work.split["test_domains"] = ["a"]
    work.run(first="locate")
    return work


def snapshot_outputs(work):
    folders = ("masks", "manifests", "splits", "caches", "models")
    return snapshot(*(work.root / "data" / name for name in folders), work.root / "metrics")


def test_a_disk_that_fills_at_any_write_loses_nothing(finished, monkeypatch):
    expected = snapshot_outputs(finished)
    splits = snapshot(finished.root / "data/splits")
    real_fsync = os.fsync
    for stage in STAGES:
        for n_writes in range(20):
            writes = iter(range(n_writes))

            def fsync_until_full(file, writes=writes):
                if next(writes, None) is None:
                    raise OSError(errno.ENOSPC, "No space left on device")
                real_fsync(file)

            with monkeypatch.context() as patch:
                patch.setattr(os, "fsync", fsync_until_full)
                try:
                    finished.command("stage", stage, "set")
                    break
                except AssertionError as refusal:
                    assert "There is no room for" in str(refusal)
            assert snapshot(finished.root / "data/splits") == splits
    assert snapshot_outputs(finished) == expected


def test_a_real_limit_on_file_size_leaves_params_and_splits_whole(finished):
    finished.split |= {"version": "v2", "seed": 1}
    finished.run("convert")
    splits = snapshot(finished.root / "data/splits")
    params = (finished.root / "params.yaml").read_bytes()
    set_limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))"
    run = [sys.executable, "-c", f"{set_limit}; from foldproof.cli.main import main; main()"]
    for command in (["stage", "split", "set"], ["add", "set", "--set", "split.seed=2"]):
        assert "There is no room for" in shell(finished.root, *run, *command, status=2)
    assert snapshot(finished.root / "data/splits") == splits
    assert (finished.root / "params.yaml").read_bytes() == params


def test_what_a_killed_run_leaves_is_swept_away(finished):
    expected = snapshot_outputs(finished)
    for name in (
        "data/splits/set/.v2.json.9.partial",
        "metrics/.set.json.9.partial",
        "data/caches/.set.foldproof.partial/new/folds.json",
    ):
        write(finished.root / name, "half")
    finished.run()
    assert snapshot_outputs(finished) == expected


def test_a_damaged_store_gives_the_same_bytes(finished):
    expected = snapshot_outputs(finished)
    for number, path in enumerate(sorted((finished.root / ".foldproof").glob("*.sqlite"))):
        data = bytearray(path.read_bytes())
        data[len(data) // 2 :] = b"" if number % 2 else bytes(len(data) // 2)
        path.write_bytes(data)
    finished.run()
    assert snapshot_outputs(finished) == expected
    assert "pixels" in finished.command("store")
    assert "Freed" in finished.command("store", "--prune", "--kind", "pixels")
    listing = finished.command("store")
    assert "pixels" not in listing and "scan" in listing


def test_a_second_run_waits_for_the_first(finished):
    shutil.rmtree(finished.root / "data/masks")
    with FileLock(finished.root / ".foldproof/locks/set.lock"):
        rival = subprocess.Popen(
            ["foldproof", "stage", "convert", "set"], stdout=subprocess.PIPE, text=True
        )
        assert "Waiting for another run" in rival.stdout.readline()
        assert not (finished.root / "data/masks").exists()
    assert "Found 30 samples" in rival.communicate()[0] and rival.returncode == 0


def test_a_raw_file_that_changes_during_a_stage_fails_it(finished, monkeypatch):
    build_manifest = manifest_stage.build_manifest

    def build_then_change_a_file(*arguments):
        manifest = build_manifest(*arguments)
        save(finished.raw, {"b/cat/0.png": picture("late")})
        return manifest

    monkeypatch.setattr(manifest_stage, "build_manifest", build_then_change_a_file)
    assert "a change in data/raw/set/b/cat/0.png" in finished.run("manifest", status=1)
    shutil.rmtree(finished.root / ".foldproof")
    assert "b/cat/0.png: expected the hash" in finished.run("cache", first="cache", status=1)


def commit(work):
    shell(work.root, "git", "init")
    shell(work.root, "git", "add", "params.yaml", "metrics", "data/splits")
    shell(work.root, "git", "commit", "-m", "v1")


def test_after_a_failed_run_trace_and_compare_say_stale(finished):
    commit(finished)
    assert "stale" not in finished.command("compare", "set") + finished.command("trace", "set")
    finished.split["seed"] = 1
    finished.run("split", status=1)
    assert "workspace are stale" in finished.command("compare", "set")
    assert "are stale" in finished.command("trace", "set", status=1)

    del finished.split["seed"]
    draw(finished.raw, "a/owl/0.png")
    shutil.rmtree(finished.root / "data/masks")
    finished.run("convert", status=2)
    assert "workspace are stale" in finished.command("compare", "set")

    for name in ("metrics/set.json", "metrics/set/provenance.json"):
        (finished.root / name).unlink()
    assert "stale" in finished.command("compare", "set", status=2)
    assert "stale" in finished.command("trace", "set", status=1)


def test_a_deleted_split_is_never_quietly_redefined(finished):
    path = finished.root / "data/splits/set/v1.json"
    path.unlink()
    finished.split["seed"] = 1
    assert "[split-deleted]" in finished.run("split", status=1) and not path.exists()
    del finished.split["seed"]
    finished.run("split")

    commit(finished)
    finished.split |= {"version": "v2", "seed": 1}
    path.unlink()
    assert "git checkout -- data/splits/set/v1.json" in finished.run("split", status=1)
    shell(finished.root, "git", "rm", path)
    assert "Drew v2" in finished.run("split")


def test_a_backbone_that_cannot_be_downloaded_gives_one_line(finished):
    finished.baseline = {"model": "linear-probe", "backbone": "nobody/nothing"}
    output = finished.run("cache", first="cache", status=2)
    [line] = (line for line in output.splitlines() if "nobody" in line)
    assert line.startswith("error: Backbone 'nobody/nothing'") and "network" in line
