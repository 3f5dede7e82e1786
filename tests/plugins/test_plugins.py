"""Another package can add a task or a modality, each in one file, through an entry point."""

import json
import os
import random
from pathlib import Path

import pytest
from toy_modality import COMPLEMENT

from helpers import shell, write

ENTRY_POINTS = """
[foldproof.modalities]
dna = toy_modality:Dna

[foldproof.tasks]
grading = toy_task:Grading
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Make the two toys look like an installed package to the commands that the test starts."""
    write(tmp_path / "site/toys-1.dist-info/METADATA", "Name: toys\nVersion: 1\n")
    write(tmp_path / "site/toys-1.dist-info/entry_points.txt", ENTRY_POINTS)
    paths = [tmp_path / "site", Path(__file__).parent, os.environ.get("PYTHONPATH", "")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, paths)))
    monkeypatch.setenv("FOLDPROOF_STORE", str(tmp_path / "store"))


def sequence(seed):
    """Return 80 random bases."""
    return "".join(random.Random(seed).choices("ACGT", k=80))


def test_audit_finds_a_toy_modality_and_its_copies(tmp_path, installed):
    for number in range(12):
        part = "test" if number % 3 else "train"
        write(tmp_path / f"genes/{part}/{number}.dna", sequence(number))
    write(tmp_path / "genes/test/reversed.dna", sequence(0).translate(COMPLEMENT)[::-1])
    write(tmp_path / "genes/test/mutated.dna", sequence(3)[:70] + "A")
    write(tmp_path / "genes/test/broken.dna", "hello")
    output = shell(tmp_path, "foldproof", "audit", "genes", status=1)
    for expected in ("15 sequences", "[copy-across-parts]", "[near-copy-across-parts]", "not DNA"):
        assert expected in output
    assert sequence(3)[:20] in (tmp_path / "foldproof-audit/report.html").read_text()


def test_a_toy_task_on_a_toy_modality_reaches_a_score_and_a_report(tmp_path, installed):
    for number in range(80):
        write(tmp_path / f"genes/{number % 4}/{number}.dna", sequence(number))
    root = tmp_path / "project"
    shell(tmp_path, "foldproof", "init", root)
    options = ["--recipe", "class-folders", "--set", "task=grading", "split.protocol=holdout"]
    shell(root, "foldproof", "add", "genes", "--from", "../genes", *options)
    shell(root, "dvc", "repro")

    test_ids = json.loads((root / "data/splits/genes/v1.json").read_text())["folds"]["fold0"][
        "test"
    ]
    for grade in ("0", "1"):
        write(root / "p.csv", "id,predicted\n" + "".join(f"{id_},{grade}\n" for id_ in test_ids))
        output = shell(root, "foldproof", "score", "genes", "p.csv", "--name", f"always{grade}")
    assert "Test within_one 0.7500" in output
    page = (root / "metrics/genes/results/always1/report.html").read_text()
    assert "Furthest off" in page and "2 off" in page and "<blockquote>" in page
    output = shell(root, "foldproof", "compare", "genes", "--results", "always0", "always1")
    assert "+0.2500" in output


def test_a_task_or_modality_that_is_not_installed_is_named(work):
    work.dataset = {"sources": [{"images": "{class}/*", "input": "dna"}]}
    assert "unknown input 'dna'" in work.run("convert", status=2)
