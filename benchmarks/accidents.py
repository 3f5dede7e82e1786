"""Kill runs at random moments, and see whether the next `dvc repro` ends as an undisturbed one.

python accidents.py FOLDER [--kills N] [--seed S]

The stages take turns. Of three kills, one hits the stage, one DVC and its stage, and one DVC
alone, which leaves the stage running. Only the time at which a split was drawn may differ.
"""

import argparse
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from foldproof.project.setup.add import DEMOS
from foldproof.project.stages import STAGES
from projects import add, timed

_RESULTS = ("data/masks", "data/manifests", "data/splits", "data/caches", "data/models", "metrics")
_SETTINGS = ("baseline.model=fine-tune", "baseline.backbone=tiny", "baseline.size=32")
_SETTINGS += ("baseline.steps=10", "split.protocol=holdout")


def results(project: Path) -> dict[str, bytes]:
    files = (path for name in _RESULTS for path in (project / name).rglob("*") if path.is_file())
    return {
        str(path.relative_to(project)): re.sub(rb'"created": ".*"', b"", path.read_bytes())
        for path in files
    }


def running_stage(project: Path, stage: str) -> tuple[subprocess.Popen, psutil.Process]:
    """DVC, and its stage as soon as that has started."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    dvc = subprocess.Popen(["dvc", "repro", stage], cwd=project, start_new_session=True, **quiet)
    while dvc.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(dvc.pid).children(recursive=True):
                if child.cmdline()[-3:-1] == ["stage", stage]:
                    return dvc, child
        time.sleep(0.005)
    sys.exit(f"DVC ended without running {stage}.")


def main(folder: Path, kills: int, seed: int) -> None:
    chance, failures, landed = random.Random(seed), 0, 0
    project = add(folder / "project", "set", "image-mask", DEMOS / "demo-masks", *_SETTINGS)
    lasts, expected = {}, {}
    for stage in STAGES:
        shutil.copytree(project, folder / f"before-{stage}", symlinks=True)
        dvc, child = running_stage(project, stage)
        started = time.perf_counter()
        with suppress(psutil.Error):
            while child.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.005)
        lasts[stage] = time.perf_counter() - started
        dvc.wait()
        expected[stage] = results(project)

    while landed < kills:
        stage, victim = STAGES[landed % len(STAGES)], ("stage", "both", "dvc")[landed % 3]
        shutil.rmtree(project)
        shutil.copytree(folder / f"before-{stage}", project, symlinks=True)
        dvc, child = running_stage(project, stage)
        # A stage spends its first half importing, and writes at its end.
        time.sleep(lasts[stage] * chance.triangular(0.2, 1, 1))
        try:
            if child.status() == psutil.STATUS_ZOMBIE:
                raise psutil.ZombieProcess(child.pid)
            if victim == "both":
                os.killpg(dvc.pid, signal.SIGKILL)
            else:
                (child if victim == "stage" else dvc).kill()
        except psutil.Error:
            lasts[stage] *= 0.95
            continue
        finally:
            dvc.wait()
        landed += 1
        timed(project, "dvc", "repro", stage)
        psutil.wait_procs([child], 1)
        found = results(project)
        if differing := sorted({name for name, _ in found.items() ^ expected[stage].items()}):
            failures += 1
            print(f"After killing {victim} in {stage}, these differ: {differing}", flush=True)
    print(f"{landed - failures} of {landed} interrupted runs ended with the same bytes.")
    sys.exit(bool(failures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
