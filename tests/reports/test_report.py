"""What report.html shows, and that it stays small and self-contained."""

import os
import re
import shutil
from dataclasses import replace

import pytest

from foldproof.reports.page import ReportContent, render_page
from foldproof.splits.checks.leaks import check_folds
from foldproof.splits.model import Fold
from helpers import TINY, draw, grid, manifest_of, save, scene, shell, write

MARKUP = "<img src=x onerror=alert(1)>"
# Writes what the browser rendered into the page's title, where --dump-dom shows it.
PROBE = """<script>onload = () => document.title = [
    document.querySelector("section").innerText.split("\\n")[0],
    document.querySelectorAll(".pair img").length,
    [...document.images].every(image => image.naturalWidth > 0),
    document.documentElement.scrollWidth <= innerWidth,
    document.body.innerText.includes("onerror"),
].join("|")</script>"""


def test_a_browser_shows_the_verdict_the_pair_and_names_as_text(work):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    draw(work.root / "data", *grid(["train", "val", "test"]))
    save(work.root / "data", {f"train/cat/{MARKUP}.png": scene(0), "test/cat/b.jpg": scene(0)})
    work.command("audit", "data", status=1)
    page = (work.root / "foldproof-audit/report.html").read_text()
    assert "<script" not in page and not re.search(r'(src|href)="(?!data:|review.html")', page)

    # The page forbids scripts, so the probe runs in a copy without that rule.
    probed = write(
        work.root / "probed.html", re.sub(r"<meta http-equiv.*", PROBE.replace("\\", "\\\\"), page)
    )
    options = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    options += ["--disable-component-update", f"--user-data-dir={work.root / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--no-sandbox")
    dom = shell(work.root, browser, *options, "--dump-dom", probed.as_uri())
    assert "<title>1 of 21 test samples are leaked (4.8%).|2|true|true|true</title>" in dom


def test_a_benchmark_page_has_protocol_scores_and_worst_cases(work):
    draw(work.raw, *grid())
    shutil.move(work.raw / "a/dog/0.png", work.raw / "a/cat/mislabelled.png")
    work.baseline = TINY | {"steps": 60, "learning_rate": 0.01}
    work.run()
    page = (work.root / "metrics/set/report.html").read_text()
    assert page.index("No leaks found.") < page.index(f"{work.metrics['headline']['value']:.4f}")
    assert "<b>cat, taken for dog</b> a/cat/mislabelled.png" in page
    assert work.metrics["split"]["fingerprint"] in page


def test_the_page_stays_small_for_100_000_leaking_samples(tmp_path):
    scene(0, 400).save(tmp_path / "same.png")
    ids = [f"sample-{number:06}" for number in range(100_000)]
    rows = [
        {"sample_id": id_, "domain_id": f"d{n % 500}", "class_id": n % 50, "rel_path": "same.png"}
        for n, id_ in enumerate(ids)
    ]
    kinds = ["near", "sequence"] * 25_000
    manifest = manifest_of(rows, zip(ids[:50_000], ids[50_000:], kinds, strict=True))
    profile = dict.fromkeys(
        ["red", "green", "blue", "grey_deviation", "saturation", "sharpness"], 0
    )
    profile |= {"median_width": 1, "median_height": 1, "cameras": 0}
    manifest = replace(
        manifest, info=replace(manifest.info, profiles={f"d{n}": profile for n in range(500)})
    )
    folds = {"given": Fold(ids[:40_000], ids[40_000:50_000], ids[50_000:])}
    page = render_page(
        ReportContent(
            "Large", tmp_path, tmp_path, manifest, folds, check_folds(manifest, folds), []
        )
    )
    assert page.count('class="pair"') == 24 and len(page.encode()) < 10_000_000
