"""Running foldproof and its peers on a folder: in a new process, against the clock."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil

from foldproof.utils.csv_files import read_csv


class Audit(NamedTuple):
    samples: pd.DataFrame
    links: pd.DataFrame
    findings: dict[str, list[str]]
    seconds: float
    cpu_seconds: float
    peak_bytes: int


class Run(NamedTuple):
    """CPU time and memory are those of the process and its workers together."""

    output: str
    errors: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def timed(*command: object, **environment: object) -> Run:
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    cpu_before, started, peak = sum(os.times()[2:4]), time.perf_counter(), 0
    cpu_of_process: dict[int, float] = {}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), env=variables, text=True, **pipes) as child:
        while True:
            with suppress(subprocess.TimeoutExpired):
                output, errors = child.communicate(timeout=0.25)
                break
            with suppress(psutil.NoSuchProcess):
                family = [parent := psutil.Process(child.pid), *parent.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                cpu_of_process |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
    seconds = time.perf_counter() - started
    # The system's count leaves out the workers of a fork server, so they are sampled too.
    cpu_seconds = max(sum(os.times()[2:4]) - cpu_before, sum(cpu_of_process.values()))
    return Run(output, errors, seconds, cpu_seconds, peak)


def run_audit(folder: Path, *options: object, store: Path | None = None) -> Audit:
    """Cold, unless a `store` is given."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        command = [sys.executable, "-m", "foldproof", "audit", folder, "--out", out, *options]
        run = timed(*command, FOLDPROOF_STORE=store or scratch)
        if not (out / "report.html").exists():
            sys.exit(run.errors)
        findings = json.loads((out / "findings.json").read_text())["findings"]
        return Audit(
            read_csv(out / "samples.csv").set_index("sample_id"),
            read_csv(out / "links.csv"),
            {finding["code"]: finding["samples"] for finding in findings},
            run.seconds,
            run.cpu_seconds,
            run.peak_bytes,
        )


def run_peer(peers_python: str, peer: str, folder: Path) -> tuple[pd.DataFrame, Run]:
    """The pairs that a peer finds, with a `distance` if it has one, and what finding them took."""
    run = timed(peers_python, Path(__file__).with_name("peers.py"), peer, folder)
    if not run.output:
        sys.exit(run.errors)
    pairs = pd.DataFrame(json.loads(run.output)).reindex(columns=range(3))
    return pairs.set_axis(["a", "b", "distance"], axis=1), run


def copy_links(folder: Path, peers_python: str | None) -> dict[str, tuple[pd.DataFrame, float]]:
    """The pairs that each tool takes for copies, and its wall time."""
    ours = run_audit(folder)
    found = {"foldproof": (ours.links.query("kind != 'sequence'"), ours.seconds)}
    for peer in ("cleanvision", "imagehash") if peers_python else ():
        pairs, run = run_peer(str(peers_python), peer, folder)
        found[peer] = pairs, run.seconds
    return found
