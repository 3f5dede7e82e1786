"""Test which labels are accepted as classes, and which id each class gets."""

import itertools

import numpy as np
import pytest

import foldproof
from helpers import draw, grid, write

DIAGNOSES = ["Mass", "Edema", "Nodule", "Hernia"]
RNG = np.random.default_rng(0)


def lists_of(join, sizes=(1, 2)):
    """Return every combination of that many diagnoses, each written as one cell by `join`."""
    return [join(labels) for size in sizes for labels in itertools.combinations(DIAGNOSES, size)]


def use_labels(work, labels):
    rows = (f"sentence {number}\t{label}" for number, label in enumerate(labels))
    write(work.raw / "rows.tsv", "\n".join(["text\tlabel", *rows]))
    work.dataset = {"sources": [{"table": "rows.tsv"}]}


NOT_CLASSES = {
    "bars": (lists_of("|".join), "several labels"),
    "one bar": ([*DIAGNOSES, "Mass|Edema"], "several labels"),
    "only pairs": (lists_of("; ".join, [2]), "several labels"),
    "commas": (lists_of(", ".join), "several labels"),
    "spaces": (lists_of(" ".join), "several labels"),
    "python lists": (lists_of(lambda labels: str(list(labels))), "several labels"),
    "weights": (RNG.uniform(40, 90, 200).round(1), "measurement"),
    "decimal commas": ([f"{n},5" for n in range(30, 70)], "measurement"),
    "ages": (RNG.normal(55, 12, 2000).astype(int), "measurement"),
    "ages with a unit": ([f"{n:03}Y" for n in RNG.integers(20, 80, 100)], "measurement"),
}
CLASSES = {
    "numbers": [*range(100)] * 2 + [0] * 50,
    "some of many numbers": [*range(3, 900, 30)] * 4,
    "grades": [0, 0.5, 1, 2, 3] * 4,
    "gleason": ["3+3", "3+4", "4+3", "4+4", "4+5"],
    "hierarchy": ["animal|cat", "animal|dog", "plant|fern"],
    "two words": ["red apple", "green apple", "red pear", "green pear"],
    "synonyms": ["tench, Tinca tinca", "goldfish, Carassius auratus", "T-shirt/top", "cock"],
}


@pytest.mark.parametrize("kind", NOT_CLASSES)
def test_measurements_and_lists_are_refused_unless_declared(work, kind):
    labels, cause = NOT_CLASSES[kind]
    use_labels(work, labels)
    assert cause in work.run("convert", status=2)
    work.dataset["classes"] = sorted(set(map(str, labels)))
    work.run("convert")


@pytest.mark.parametrize("kind", CLASSES)
def test_real_classes_are_not_refused(work, kind):
    use_labels(work, CLASSES[kind])
    assert f"{len(set(CLASSES[kind]))} classes" in work.run("convert")


def test_position_n_is_the_class_called_n(work):
    draw(work.raw, *grid("a", range(12), range(5)))
    work.split = {"protocol": "holdout"}
    work.run("check")
    benchmark = foldproof.load("set")
    predictions = {
        id_: np.eye(12)[int(id_.split("/")[1])] for id_ in benchmark.folds[0].ids("test")
    }
    assert benchmark.score(predictions)["headline"]["value"] == 1


@pytest.mark.parametrize("classes", [["cat", "dog"], ["dog", "cat"], [*map(str, range(12))]])
def test_exported_folders_sort_in_the_order_of_the_class_ids(work, classes):
    draw(work.raw, *grid("ab", classes, range(5)))
    work.dataset["classes"] = classes
    work.split = {"protocol": "holdout"}
    work.run("check")
    work.command("export", "set", "--format", "folders", "--out", "out")
    # This is how ImageFolder finds its classes and their samples.
    folders = sorted((work.root / "out/fold0/test").iterdir(), key=lambda path: path.name)
    benchmark = foldproof.load("set")
    for label in (lambda folder: folders.index(folder), lambda folder: folder.name):
        predictions = {file.name: label(folder) for folder in folders for file in folder.iterdir()}
        assert benchmark.score(predictions)["headline"]["value"] == 1
