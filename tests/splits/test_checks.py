"""Each check is shown to fail on the fault that it is for, and on nothing else."""

from dataclasses import replace

import pytest

from foldproof.splits.checks.leaks import check_folds
from foldproof.splits.model import Fold
from helpers import manifest_of

IDS = ["t1", "t2", "v1", "v2", "x1", "x2"]
VALID_FOLD = Fold(["t1", "t2"], ["v1", "v2"], ["x1", "x2"])


def make_manifest(**changes):
    """Return a manifest of IDS. Each keyword is an id, with the columns to set for it."""
    return manifest_of([{"sample_id": id_, **changes.get(id_, {})} for id_ in IDS])


def problems(manifest, fold):
    """Return the samples of each finding, by its code."""
    return {finding.code: finding.samples for finding in check_folds(manifest, {"fold": fold})}


def test_a_valid_split_has_no_findings():
    assert problems(make_manifest(t1={"sha": "same"}, t2={"sha": "same"}), VALID_FOLD) == {}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"train": ["t1", "t2", "x1"]}, {"id-overlap": ["x1"]}),
        ({"test": ["x1", "x1", "x2"]}, {"repeated-id": ["x1"]}),
        ({"train": ["t1", "t2", "v1", "v2"], "val": []}, {"empty-part": []}),
        ({"train": ["t1"]}, {"unaccounted-sample": ["t2"]}),
        ({"train": ["t1", "t2", "ghost"]}, {"missing-file": ["ghost"]}),
        ({"withheld": {"t1": "why"}}, {"unusable-sample": ["t1"]}),
        ({"held_out": {"test": ["a"]}}, {"held-out-domain-leak": IDS[:4]}),
        (
            {"train": IDS[:4], "val": IDS[4:]},
            {"id-overlap": IDS[4:], "validation-is-test": IDS[4:]},
        ),
        (
            {"test": IDS},
            {"id-overlap": IDS[:4], "validation-is-test": IDS[2:4], "test-is-everything": IDS},
        ),
    ],
)
def test_a_faulty_fold_is_caught(changes, expected):
    assert problems(make_manifest(), replace(VALID_FOLD, **changes)) == expected


@pytest.mark.parametrize("other", ["v1", "x1"])
@pytest.mark.parametrize(
    ("column", "code"), [("sha", "copy-across-parts"), ("declared_group", "group-across-parts")]
)
def test_a_link_across_parts_is_caught_even_if_the_groups_are_wrong(other, column, code):
    linked = make_manifest(**{id_: {column: "same"} for id_ in ("t1", other)})
    assert problems(linked, VALID_FOLD) == {code: ["t1", other]}
    ungrouped = replace(linked, samples=linked.samples.assign(group=IDS, dup_group=IDS))
    assert problems(ungrouped, VALID_FOLD) == {code: ["t1", other]}


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("near", "near-copy-across-parts"),
        ("overlap", "overlap-across-parts"),
        ("view", "view-across-parts"),
        ("sequence", "sequence-across-parts"),
    ],
)
def test_a_discovered_link_across_parts_is_caught(kind, code):
    linked = manifest_of(
        [{"sample_id": id_} for id_ in IDS], [("t1", "t2", kind), ("t2", "x1", kind)]
    )
    ungrouped = replace(linked, samples=linked.samples.assign(group=IDS, dup_group=IDS))
    assert (
        problems(linked, VALID_FOLD)
        == problems(ungrouped, VALID_FOLD)
        == {code: ["t1", "t2", "x1"]}
    )


def test_a_chain_through_a_withheld_sample_is_caught():
    chain = make_manifest(
        t1={"sha": "s"}, t2={"sha": "s", "declared_group": "p"}, x1={"declared_group": "p"}
    )
    fold = replace(VALID_FOLD, train=["t1"], withheld={"t2": "why"})
    assert problems(chain, fold) == {"group-across-parts": ["t1", "x1"]}


def test_a_broken_file_in_a_part_is_caught():
    assert problems(make_manifest(t1={"err": "empty file"}), VALID_FOLD) == {
        "unusable-sample": ["t1"]
    }
