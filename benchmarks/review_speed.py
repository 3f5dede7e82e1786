"""The time to write and to open the review page, beside that of a cold audit of the same images.

    python review_speed.py FOLDER [--pairs 10000]

The pairs are drawn at random and take in as many images as they can, which is the costliest case.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from foldproof.data.manifest.classes import NO_CLASS
from foldproof.data.manifest.info import DatasetInfo
from foldproof.data.manifest.tables import Manifest
from foldproof.reports.review import REVIEW_FILE, write_review_page
from foldproof.splits.model import Fold
from tools import run_audit

N_KEY_PRESSES = 50


def with_random_links(samples: pd.DataFrame, n_pairs: int) -> Manifest:
    rng = np.random.default_rng(0)
    samples = samples.reset_index().assign(class_id=NO_CLASS)
    samples = samples.astype(dict.fromkeys(("width", "height", "file_size"), int))
    rounds = [rng.permutation(samples.sample_id) for _ in range(2 * n_pairs // len(samples) + 1)]
    a, b = np.concatenate(rounds)[: 2 * n_pairs].reshape(-1, 2).T
    links = pd.DataFrame({"a": a, "b": b, "kind": "overlap", "score": rng.random(n_pairs).round(2)})
    links["transform"] = "0.9 0.1 -0.4 -0.1 0.9 0.2 0 0 1"
    classes = pd.DataFrame(columns=["class_id", "canonical_name"])
    return Manifest(samples, pd.DataFrame(), classes, links, DatasetInfo([]))


def time_browser(path: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy_seconds() -> float:
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        started = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("#a img")
        seconds, opened = time.perf_counter() - started, busy_seconds()
        print(f"Opening: {seconds:.2f} s, {opened:.2f} CPU s of the page's thread")
        for _ in range(N_KEY_PRESSES):
            page.keyboard.press("s")
        per_key = (busy_seconds() - opened) / N_KEY_PRESSES
        print(f"Marking a pair and drawing the next: {1000 * per_key:.0f} CPU ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", type=int, default=10_000)
    options = parser.parse_args()

    audit = run_audit(options.folder)
    print(f"Cold audit: {audit.seconds:.1f} s, {audit.cpu_seconds:.1f} CPU s")
    manifest = with_random_links(audit.samples, options.pairs)
    ids = manifest.samples.sample_id.tolist()
    fold = Fold(ids[::2], [], ids[1::2])
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        for name in ("Writing", "Writing again"):
            started, cpu_started = time.perf_counter(), time.process_time()
            n_pairs = write_review_page(out, "Speed", manifest, fold, options.folder, out)
            seconds, cpu = time.perf_counter() - started, time.process_time() - cpu_started
            print(f"{name}, {n_pairs:,} pairs: {seconds:.1f} s, {cpu:.1f} CPU s")
        sizes = [path.stat().st_size for path in out.glob("*/*")]
        page_size = (out / REVIEW_FILE).stat().st_size
        print(f"Page: {page_size / 1e6:.1f} MB; {len(sizes):,} pictures: {sum(sizes) / 1e6:.0f} MB")
        time_browser(out / REVIEW_FILE)


if __name__ == "__main__":
    main()
