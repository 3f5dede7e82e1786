"""Full disks, kills, rival runs and changing inputs. benchmarks/accidents.py kills at random."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock

from foldproof.data.manifest import build
from foldproof.project.stages import STAGES
from helpers import TINY, draw, grid, picture, save, shell, snapshot, write


@pytest.fixture
def done(work):
    draw(work.raw, *grid(numbers=range(5)))
    work.baseline, work.split["test_domains"] = TINY | {"steps": 2}, ["a"]
    work.run()
    return work


def results(work):
    folders = ("masks", "manifests", "splits", "caches", "models")
    return snapshot(*(work.root / "data" / name for name in folders), work.root / "metrics")


def test_a_disk_that_fills_at_any_write_loses_nothing(done, monkeypatch):
    expected, hand_written, sync = results(done), snapshot(done.root / "data/splits"), os.fsync
    for stage in STAGES:
        for room in range(20):
            writes = iter(range(room))

            def filling(file, writes=writes):
                if next(writes, None) is None:
                    raise OSError(errno.ENOSPC, "No space left on device")
                sync(file)

            with monkeypatch.context() as patch:
                patch.setattr(os, "fsync", filling)
                try:
                    done.command("stage", stage, "set")
                    break
                except AssertionError as refusal:
                    assert "There is no room for" in str(refusal)
            assert snapshot(done.root / "data/splits") == hand_written
    assert results(done) == expected


def test_a_real_limit_on_file_size_leaves_params_and_splits_whole(done):
    done.split |= {"version": "v2", "seed": 1}
    done.run("convert")
    before = snapshot(done.root / "data/splits") | {
        "params": (done.root / "params.yaml").read_bytes()
    }
    cap = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))"
    run = [sys.executable, "-c", f"{cap}; from foldproof.cli.main import main; main()"]
    for command in (["stage", "split", "set"], ["add", "set", "--set", "split.seed=2"]):
        assert "There is no room for" in shell(done.root, *run, *command, status=2)
    assert (
        snapshot(done.root / "data/splits") | {"params": (done.root / "params.yaml").read_bytes()}
        == before
    )


def test_what_a_killed_run_leaves_is_swept_away(done):
    expected = results(done)
    for name in (
        "data/splits/set/.v2.json.9.partial",
        "metrics/.set.json.9.partial",
        "data/caches/.set.foldproof.partial/new/folds.json",
    ):
        write(done.root / name, "half")
    done.run()
    assert results(done) == expected


def test_a_damaged_store_gives_the_same_bytes(done):
    expected = results(done)
    for number, path in enumerate(sorted((done.root / ".foldproof").glob("*.sqlite"))):
        data = bytearray(path.read_bytes())
        data[len(data) // 2 :] = b"" if number % 2 else bytes(len(data) // 2)
        path.write_bytes(data)
    done.run()
    assert results(done) == expected
    assert "pixels" in done.command("store") and "Freed" in done.command(
        "store", "--prune", "--kind", "pixels"
    )
    assert "pixels" not in (listed := done.command("store")) and "scan" in listed


def test_a_second_run_waits_for_the_first(done):
    shutil.rmtree(done.root / "data/masks")
    with FileLock(done.root / ".foldproof/locks/set.lock"):
        rival = subprocess.Popen(
            ["foldproof", "stage", "convert", "set"], stdout=subprocess.PIPE, text=True
        )
        assert "Waiting for another run" in rival.stdout.readline()
        assert not (done.root / "data/masks").exists()
    assert "Found 30 samples" in rival.communicate()[0] and rival.returncode == 0


def test_a_raw_file_that_changes_during_a_stage_fails_it(done, monkeypatch):
    scan = build.scan

    def then_changed(*arguments):
        records = scan(*arguments)
        save(done.raw, {"b/cat/0.png": picture("late")})
        return records

    monkeypatch.setattr(build, "scan", then_changed)
    assert "a change in data/raw/set/b/cat/0.png" in done.run("manifest", status=1)
    shutil.rmtree(done.root / ".foldproof")
    assert "b/cat/0.png: expected the hash" in done.run("cache", first="cache", status=1)


def commit(work):
    for command in (
        ["init"],
        ["add", "params.yaml", "metrics", "data/splits"],
        ["commit", "-m", "v1"],
    ):
        shell(work.root, "git", *command)


def test_after_a_failed_run_trace_and_compare_say_stale(done):
    commit(done)
    assert "stale" not in done.command("compare", "set") + done.command("trace", "set")
    done.split["seed"] = 1
    done.run("split", status=1)
    assert "workspace are stale" in done.command("compare", "set")
    assert "are stale" in done.command("trace", "set", status=1)

    del done.split["seed"]
    draw(done.raw, "a/owl/0.png")
    shutil.rmtree(done.root / "data/masks")
    done.run("convert", status=2)
    assert "workspace are stale" in done.command("compare", "set")

    for name in ("metrics/set.json", "metrics/set/provenance.json"):
        (done.root / name).unlink()
    assert "stale" in done.command("compare", "set", status=2)
    assert "stale" in done.command("trace", "set", status=1)


def test_a_deleted_split_is_never_quietly_redefined(done):
    (path := done.root / "data/splits/set/v1.json").unlink()
    done.split["seed"] = 1
    assert "[split-deleted]" in done.run("split", status=1) and not path.exists()
    del done.split["seed"]
    done.run("split")

    commit(done)
    done.split |= {"version": "v2", "seed": 1}
    path.unlink()
    assert "git checkout -- data/splits/set/v1.json" in done.run("split", status=1)
    shell(done.root, "git", "rm", path)
    assert "Drew v2" in done.run("split")


def test_a_backbone_that_cannot_be_downloaded_gives_one_line(done):
    done.baseline = {"model": "linear-probe", "backbone": "nobody/nothing"}
    [line] = (
        each for each in done.run("cache", first="cache", status=2).splitlines() if "nobody" in each
    )
    assert line.startswith("error: Backbone 'nobody/nothing'") and "network" in line
