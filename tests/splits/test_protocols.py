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


def random_rows(chance, count, prefix="s"):
    rows = []
    for number in range(count):
        domain = chance.choice("abc")
        row = {
            "sample_id": f"{prefix}{number}",
            "domain_id": domain,
            "class_id": chance.randrange(3),
        }
        if chance.random() < 0.4:
            row["declared_group"] = f"{domain}{chance.randrange(15)}"
        if chance.random() < 0.04:
            row["sha"] = f"sha-s{chance.randrange(count)}"
        if chance.random() < 0.03:
            row["err"] = "empty file"
        rows.append(row)
    return rows


def plain_rows(domains="abc", classes=2, each=50):
    return [
        {"sample_id": f"{d}/{c}/{n:03}", "domain_id": d, "class_id": c}
        for d in domains
        for c in range(classes)
        for n in range(each)
    ]


def drawn(protocol, rows, lineage=()):
    manifest = manifest_of(rows)
    return Split("v1", {}, sample_records(manifest), protocol.draw(manifest, lineage))


def drawn_if_sound(protocol, rows, lineage=()):
    try:
        return drawn(protocol, rows, lineage)
    except InputError:
        assume(False)


def sides(fold):
    return {id_: part for part, ids in fold.parts.items() for id_ in ids}


def assert_sound(split, rows):
    for fold in split.folds.values():
        everything = [*fold.train, *fold.val, *fold.test, *fold.withheld]
        assert sorted(everything) == sorted(row["sample_id"] for row in rows)
        side, parts_of = sides(fold), {}
        for row in (row for row in rows if row["sample_id"] in side):
            for key in (row.get("declared_group"), row.get("sha", f"sha-{row['sample_id']}")):
                assert (
                    not key
                    or parts_of.setdefault(key, side[row["sample_id"]]) == side[row["sample_id"]]
                )
    assert check_folds(manifest_of(rows), split.folds) == []


@given(st.sampled_from(PROTOCOLS), st.integers(0, 10**6), st.integers(60, 200))
def test_parts_are_disjoint_groups_whole_and_every_sample_accounted_for(protocol, seed, count):
    rows = random_rows(random.Random(seed), count)
    assert_sound(drawn_if_sound(protocol.model_copy(update={"seed": seed}), rows), rows)


@given(st.sampled_from(PROTOCOLS), st.integers(0, 10**6))
def test_row_order_is_irrelevant(protocol, seed):
    rows = random_rows(random.Random(seed), 100)
    folds, manifest = drawn_if_sound(protocol, rows).folds, manifest_of(rows)
    shuffled = replace(manifest, samples=manifest.samples.sample(frac=1, random_state=seed))
    assert protocol.draw(shuffled) == folds


@given(st.sampled_from(PROTOCOLS), st.integers(0, 10**6))
def test_growing_data_keeps_its_sides(protocol, seed):
    chance = random.Random(seed)
    rows = random_rows(chance, 150)
    lineage = [drawn_if_sound(protocol, rows)]
    for prefix in "tu":
        rows = rows[3:] + random_rows(chance, 25, prefix)
        lineage.append(drawn_if_sound(protocol, rows, lineage))
        assert_sound(lineage[-1], rows)
    for name, last in lineage[-1].folds.items():
        for earlier in lineage[:-1]:
            before, now = sides(earlier.folds[name]), sides(last)
            assert all(now[id_] == before[id_] for id_ in now.keys() & before.keys())


def test_each_stratum_gets_its_share():
    fold = drawn(LeaveDomainsOut(), plain_rows()).folds["a"]
    assert {id_[0] for id_ in fold.test} == {"a"} and len(fold.test) == 100
    assert Counter(id_[:3] for id_ in fold.val) == dict.fromkeys(["b/0", "b/1", "c/0", "c/1"], 10)
    counts = drawn(Holdout(), plain_rows("a")).folds["fold0"].counts
    assert counts == {"train": 64, "val": 16, "test": 20, "withheld": 0}


def test_many_small_classes_still_fill_the_test_part():
    fold = drawn(Holdout(), plain_rows("a", classes=50, each=2)).folds["fold0"]
    assert 18 <= len(fold.test) <= 22


def test_the_draw_is_the_same_in_every_release_and_follows_the_seed():
    rows = plain_rows("a", each=10)
    test = drawn(Holdout(), rows).folds["fold0"].test
    assert test == ["a/0/000", "a/0/006", "a/1/003", "a/1/008"]
    assert drawn(Holdout(seed=1), rows).folds["fold0"].test != test


def test_two_domains_at_a_time_and_validation_by_domain():
    pairs = drawn(LeaveDomainsOut(held_out=2), plain_rows("abcd")).folds
    assert list(pairs) == ["a+b", "a+c", "a+d", "b+c", "b+d", "c+d"]
    assert {id_[0] for id_ in pairs["b+d"].train} == {"a", "c"}
    fold = drawn(LeaveDomainsOut(validation="domain"), plain_rows()).folds["c"]
    assert [{id_[0] for id_ in ids} for ids in fold.parts.values()] == [{"b"}, {"a"}, {"c"}]


def test_k_fold_tests_each_sample_once():
    rows = plain_rows()
    folds = drawn(KFold(), rows).folds.values()
    assert sorted(id_ for fold in folds for id_ in fold.test) == [row["sample_id"] for row in rows]
    assert {len(fold.test) for fold in folds} == {60}


def test_k_fold_inside_a_fixed_test_set():
    rows = [row | {"split": "test" if row["domain_id"] == "c" else ""} for row in plain_rows()]
    folds = drawn(KFold(test="source"), rows).folds.values()
    ids = [row["sample_id"] for row in rows]
    assert all(fold.test == ids[200:] for fold in folds)
    assert sorted(id_ for fold in folds for id_ in fold.val) == ids[:200]


def test_few_uneven_groups_leave_no_part_empty():
    sizes = {"p": 60, "q": 20, "r": 19}
    rows = [{"sample_id": f"{g}{n}", "declared_group": g} for g in sizes for n in range(sizes[g])]
    assert all(drawn(Holdout(), rows).folds["fold0"].parts.values())
    with pytest.raises(InputError, match="99 usable samples in 3 groups"):
        drawn(KFold(), rows)


def with_copies(pairs):
    return [row | {"sha": pairs.get(row["sample_id"], row["sample_id"])} for row in plain_rows()]


def test_the_test_side_stays_whole():
    folds = drawn(LeaveDomainsOut(), with_copies({"a/0/000": "b/0/000"})).folds
    assert "a/0/000" in folds["a"].test
    assert folds["a"].withheld == {"b/0/000": "shares a group with a test sample"}
    assert folds["c"].withheld == {}


def test_copies_can_be_dropped_or_kept_in_one_domain():
    rows = with_copies({"a/0/000": "b/0/000", "c/0/001": "c/0/000"})
    dropped = drawn(LeaveDomainsOut(copies="drop"), rows).folds["c"].withheld
    assert dropped == {"b/0/000": "copy of a/0/000", "c/0/001": "copy of c/0/000"}
    primary = LeaveDomainsOut(copies="primary-domain", primary_domain="b")
    assert drawn(primary, rows).folds["a"].withheld == {"a/0/000": "copy of b/0/000"}


def test_a_fold_that_would_withhold_too_much_stops():
    rows = with_copies({f"b/0/{n:03}": f"a/0/{n:03}" for n in range(41)})
    with pytest.raises(InputError, match="at most 20% of its 200 source samples, found 41"):
        drawn(LeaveDomainsOut(), rows)


def test_a_new_link_between_parts_keeps_the_test_side():
    rows = plain_rows("a")
    first = drawn(Holdout(), rows)
    trained, tested = first.folds["fold0"].train[0], first.folds["fold0"].test[0]
    for row in rows:
        row["declared_group"] = "p" if row["sample_id"] in (trained, tested) else ""
    fold = drawn(Holdout(), [*rows, {"sample_id": "new", "declared_group": "p"}], [first]).folds
    assert tested in fold["fold0"].test
    assert set(fold["fold0"].withheld) == {trained, "new"}


def test_a_trained_file_never_reaches_test_by_being_renamed():
    rows = with_copies({})
    first = drawn(LeaveDomainsOut(), rows)
    [moved] = [row for row in rows if row["sample_id"] == first.folds["a"].train[0]]
    moved |= {"sample_id": "a/0/moved", "domain_id": "a"}
    withheld = drawn(LeaveDomainsOut(), rows, [first]).folds["a"].withheld
    assert withheld == {"a/0/moved": "was trained or selected on in an earlier version"}
