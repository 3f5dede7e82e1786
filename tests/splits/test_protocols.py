"""The folds that the protocols draw, from manifests with no files behind them."""

import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from foldproof.splits.checks.leaks import check_folds
from foldproof.splits.model import Split, sample_records
from foldproof.splits.protocols import Holdout, KFold, LeaveDomainsOut
from foldproof.utils.errors import InputError
from helpers import manifest_of

PROTOCOLS = [
    LeaveDomainsOut(),
    LeaveDomainsOut(held_out=2),
    LeaveDomainsOut(validation="domain"),
    LeaveDomainsOut(copies="drop"),
    Holdout(),
    KFold(folds=3),
    KFold(folds=3, test=0.25),
]


def random_rows(rng, count, prefix="s"):
    """Return manifest rows, some of which are grouped, copies or broken."""
    rows = []
    for number in range(count):
        domain = rng.choice("abc")
        row = {
            "sample_id": f"{prefix}{number}",
            "domain_id": domain,
            "class_id": rng.randrange(3),
        }
        if rng.random() < 0.4:
            row["declared_group"] = f"{domain}{rng.randrange(15)}"
        if rng.random() < 0.04:
            row["sha"] = f"sha-s{rng.randrange(count)}"
        if rng.random() < 0.03:
            row["err"] = "empty file"
        rows.append(row)
    return rows


def plain_rows(domains="abc", classes=2, per_class=50):
    """Return unrelated manifest rows, equally many for each domain and class."""
    return [
        {"sample_id": f"{domain}/{label}/{n:03}", "domain_id": domain, "class_id": label}
        for domain in domains
        for label in range(classes)
        for n in range(per_class)
    ]


def draw_split(protocol, rows, lineage=()):
    manifest = manifest_of(rows)
    return Split("v1", {}, sample_records(manifest), protocol.draw(manifest, lineage))


def draw_or_discard(protocol, rows, lineage=()):
    """Draw a split, or discard the example if the protocol refuses its data."""
    try:
        return draw_split(protocol, rows, lineage)
    except InputError:
        assume(False)


def part_by_id(fold):
    return {id_: part for part, ids in fold.parts.items() for id_ in ids}


def assert_no_leaks(split, rows):
    """Assert that each sample is listed once, and that no group or hash is in two parts."""
    for fold in split.folds.values():
        everything = [*fold.train, *fold.val, *fold.test, *fold.withheld]
        assert sorted(everything) == sorted(row["sample_id"] for row in rows)
        parts = part_by_id(fold)
        part_of_key = {}
        for row in rows:
            if part := parts.get(row["sample_id"]):
                keys = (row.get("declared_group"), row.get("sha", f"sha-{row['sample_id']}"))
                for key in filter(None, keys):
                    assert part_of_key.setdefault(key, part) == part
    assert check_folds(manifest_of(rows), split.folds) == []


@given(st.sampled_from(PROTOCOLS), st.integers(0, 10**6), st.integers(60, 200))
def test_parts_are_disjoint_groups_whole_and_every_sample_accounted_for(protocol, seed, count):
    rows = random_rows(random.Random(seed), count)
    assert_no_leaks(draw_or_discard(protocol.model_copy(update={"seed": seed}), rows), rows)


@given(st.sampled_from(PROTOCOLS), st.integers(0, 10**6))
def test_row_order_is_irrelevant(protocol, seed):
    rows = random_rows(random.Random(seed), 100)
    folds, manifest = draw_or_discard(protocol, rows).folds, manifest_of(rows)
    shuffled = replace(manifest, samples=manifest.samples.sample(frac=1, random_state=seed))
    assert protocol.draw(shuffled) == folds


@given(st.sampled_from(PROTOCOLS), st.integers(0, 10**6))
def test_existing_samples_stay_in_their_parts_when_data_is_added(protocol, seed):
    rng = random.Random(seed)
    rows = random_rows(rng, 150)
    lineage = [draw_or_discard(protocol, rows)]
    for prefix in "tu":
        rows = rows[3:] + random_rows(rng, 25, prefix)
        lineage.append(draw_or_discard(protocol, rows, lineage))
        assert_no_leaks(lineage[-1], rows)
    for name, last in lineage[-1].folds.items():
        for earlier in lineage[:-1]:
            before, now = part_by_id(earlier.folds[name]), part_by_id(last)
            assert all(now[id_] == before[id_] for id_ in now.keys() & before.keys())


def test_each_stratum_gets_its_share():
    fold = draw_split(LeaveDomainsOut(), plain_rows()).folds["a"]
    assert {id_[0] for id_ in fold.test} == {"a"} and len(fold.test) == 100
    assert Counter(id_[:3] for id_ in fold.val) == dict.fromkeys(["b/0", "b/1", "c/0", "c/1"], 10)
    counts = draw_split(Holdout(), plain_rows("a")).folds["fold0"].counts
    assert counts == {"train": 64, "val": 16, "test": 20, "withheld": 0}


def test_many_small_classes_still_fill_the_test_part():
    fold = draw_split(Holdout(), plain_rows("a", classes=50, per_class=2)).folds["fold0"]
    assert 18 <= len(fold.test) <= 22


def test_the_draw_is_the_same_in_every_release_and_follows_the_seed():
    rows = plain_rows("a", per_class=10)
    test = draw_split(Holdout(), rows).folds["fold0"].test
    assert test == ["a/0/000", "a/0/006", "a/1/003", "a/1/008"]
    assert draw_split(Holdout(seed=1), rows).folds["fold0"].test != test


def test_two_domains_at_a_time_and_validation_by_domain():
    pairs = draw_split(LeaveDomainsOut(held_out=2), plain_rows("abcd")).folds
    assert list(pairs) == ["a+b", "a+c", "a+d", "b+c", "b+d", "c+d"]
    assert {id_[0] for id_ in pairs["b+d"].train} == {"a", "c"}
    fold = draw_split(LeaveDomainsOut(validation="domain"), plain_rows()).folds["c"]
    assert [{id_[0] for id_ in ids} for ids in fold.parts.values()] == [{"b"}, {"a"}, {"c"}]


def test_k_fold_tests_each_sample_once():
    rows = plain_rows()
    folds = draw_split(KFold(), rows).folds.values()
    assert sorted(id_ for fold in folds for id_ in fold.test) == [row["sample_id"] for row in rows]
    assert {len(fold.test) for fold in folds} == {60}


def test_k_fold_inside_a_fixed_test_set():
    rows = [row | {"split": "test" if row["domain_id"] == "c" else ""} for row in plain_rows()]
    folds = draw_split(KFold(test="source"), rows).folds.values()
    ids = [row["sample_id"] for row in rows]
    assert all(fold.test == ids[200:] for fold in folds)
    assert sorted(id_ for fold in folds for id_ in fold.val) == ids[:200]


def test_few_uneven_groups_leave_no_part_empty():
    sizes = {"p": 60, "q": 20, "r": 19}
    rows = [{"sample_id": f"{g}{n}", "declared_group": g} for g in sizes for n in range(sizes[g])]
    assert all(draw_split(Holdout(), rows).folds["fold0"].parts.values())
    with pytest.raises(InputError, match="99 usable samples in 3 groups"):
        draw_split(KFold(), rows)


def with_copies(pairs):
    """Return plain rows in which each key of `pairs` is an exact copy of its value."""
    return [row | {"sha": pairs.get(row["sample_id"], row["sample_id"])} for row in plain_rows()]


def test_the_test_side_stays_whole():
    folds = draw_split(LeaveDomainsOut(), with_copies({"a/0/000": "b/0/000"})).folds
    assert "a/0/000" in folds["a"].test
    assert folds["a"].withheld == {"b/0/000": "shares a group with a test sample"}
    assert folds["c"].withheld == {}


def test_copies_can_be_dropped_or_kept_in_one_domain():
    rows = with_copies({"a/0/000": "b/0/000", "c/0/001": "c/0/000"})
    dropped = draw_split(LeaveDomainsOut(copies="drop"), rows).folds["c"].withheld
    assert dropped == {"b/0/000": "copy of a/0/000", "c/0/001": "copy of c/0/000"}
    primary = LeaveDomainsOut(copies="primary-domain", primary_domain="b")
    assert draw_split(primary, rows).folds["a"].withheld == {"a/0/000": "copy of b/0/000"}


def test_a_fold_that_would_withhold_too_much_stops():
    rows = with_copies({f"b/0/{n:03}": f"a/0/{n:03}" for n in range(41)})
    with pytest.raises(InputError, match="at most 20% of its 200 source samples, found 41"):
        draw_split(LeaveDomainsOut(), rows)


def test_a_new_link_between_parts_keeps_the_test_side():
    rows = plain_rows("a")
    first = draw_split(Holdout(), rows)
    trained, tested = first.folds["fold0"].train[0], first.folds["fold0"].test[0]
    for row in rows:
        row["declared_group"] = "p" if row["sample_id"] in (trained, tested) else ""
    fold = draw_split(
        Holdout(), [*rows, {"sample_id": "new", "declared_group": "p"}], [first]
    ).folds
    assert tested in fold["fold0"].test
    assert set(fold["fold0"].withheld) == {trained, "new"}


def test_a_trained_file_never_reaches_test_by_being_renamed():
    rows = with_copies({})
    first = draw_split(LeaveDomainsOut(), rows)
    [moved] = [row for row in rows if row["sample_id"] == first.folds["a"].train[0]]
    moved |= {"sample_id": "a/0/moved", "domain_id": "a"}
    withheld = draw_split(LeaveDomainsOut(), rows, [first]).folds["a"].withheld
    assert withheld == {"a/0/moved": "was trained or selected on in an earlier version"}
