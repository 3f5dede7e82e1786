"""Making a project and running it in new processes, against the clock."""

import os
import subprocess
import sys
import time
from pathlib import Path

os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def timed(folder: Path, *command: object) -> tuple[float, float]:
    """The wall time in seconds, and the largest process's memory in megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed in {folder}")
    return time.perf_counter() - started, usage.ru_maxrss / 1000


def add(project: Path, name: str, recipe: str, data: Path, *settings: str) -> Path:
    project.mkdir(parents=True, exist_ok=True)
    timed(project, "foldproof", "init")
    options = ["--recipe", recipe, "--from", data.resolve(), *["--set"] * bool(settings), *settings]
    timed(project, "foldproof", "add", name, *options)
    return project


def stage(project: Path, stage_name: str, name: str) -> tuple[float, float]:
    return timed(project, "foldproof", "stage", stage_name, name)


def show(work: str, ours: float, other: float, unit: str, ratio: float) -> None:
    print(f"{work:46}{ours:10,.1f} against {other:10,.1f} {unit:9}{ratio:6.1f}×", flush=True)
