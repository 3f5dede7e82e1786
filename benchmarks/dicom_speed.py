"""Time an audit of DICOM files beside a bare pydicom loop that reads their headers.

    python benchmarks/dicom_speed.py FOLDER --copies 20

The files of FOLDER are written `--copies` times, each time as other patients. Every command is a
process of its own, and its CPU seconds include its start. All run on one core.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pydicom

BARE_LOOP = """
import sys, pathlib, pydicom
for path in pathlib.Path(sys.argv[1]).rglob("*.dcm"):
    header = pydicom.dcmread(path, stop_before_pixels=True)
    header.PatientID, header.StudyInstanceUID, header.SeriesInstanceUID
"""
N_ROUNDS = 3


def write_copies(source: Path, folder: Path, n_copies: int) -> int:
    paths = sorted(source.rglob("*.dcm"))
    for number, path in enumerate(paths):
        dataset = pydicom.dcmread(path)
        ids = {
            name: str(dataset.get(name))[-40:].lstrip(".0")
            for name in ("PatientID", "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
        }
        for copy in range(n_copies):
            dataset.update({name: f"{id_}.{copy}" for name, id_ in ids.items()})
            target = (
                folder / ("train" if copy % 5 else "test") / f"{copy * len(paths) + number}.dcm"
            )
            target.parent.mkdir(parents=True, exist_ok=True)
            dataset.save_as(target)
    return len(paths) * n_copies


def cpu_seconds(command: list[str], scratch: Path) -> float:
    with tempfile.TemporaryDirectory(dir=scratch) as store:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        environment = os.environ | {"FOLDPROOF_STORE": store}
        done = subprocess.run(command, cwd=store, env=environment, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (0, 1) or b"Traceback" in done.stderr:
        sys.exit(done.stdout.decode() + done.stderr.decode())
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--copies", type=int, default=20)
    parser.add_argument("--searches", action="store_true", help="also time a whole audit")
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        n_files = write_copies(options.folder, data, options.copies)
        audit = [sys.executable, "-m", "foldproof", "audit", str(data)]
        commands = {
            "bare pydicom loop": [sys.executable, "-c", BARE_LOOP, str(data)],
            "audit, searches off": [*audit, "--set", "links.near=false", "links.sequences=false"],
            **({"audit": audit} if options.searches else {}),
        }
        rounds = [
            [cpu_seconds(command, Path(scratch)) for command in commands.values()]
            for _ in range(N_ROUNDS)
        ]
    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    for name, seconds in zip(commands, medians, strict=True):
        print(f"{n_files:,} files  {name}: {seconds:.1f} CPU s, {seconds / medians[0]:.2f}×")


if __name__ == "__main__":
    main()
