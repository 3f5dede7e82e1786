"""Test that copied rows of values are linked, and that rows which agree by chance are not."""

import numpy as np
import pandas as pd
import pytest

from foldproof.links.rows.search import copied_rows
from helpers import write

PLANTED = {(200 - 10 + number, 200 + number) for number in range(10)}


def linked(train, test):
    tables = np.repeat([0, 1], [len(train), len(test)])
    values = np.vstack([train, test]).astype(np.float32)
    return {(pair.a, pair.b) for pair in copied_rows(values, tables)}


def numbered(rows, start=0):
    return np.column_stack([np.arange(len(rows)) + start, rows])


def measurements(columns=8):
    """Training rows, and test rows of which the first ten repeat the last ten of those."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(240, columns)) * rng.uniform(1, 30, columns) + 5
    values[::7, 2] = np.nan
    return values[:200], values[190:]


EDITS = {
    "decimals": lambda rows: rows.round(1),
    "significant digits": lambda rows: np.char.mod("%.3g", rows).astype(float),
    "standardised": lambda rows: ((rows - np.nanmean(rows, 0)) / np.nanstd(rows, 0)).round(4),
    "other units": lambda rows: rows * np.arange(1, rows.shape[1] + 1) + 32,
    "only the copies multiplied": lambda rows: np.vstack([rows[:10] * 1000 + 1, rows[10:]]),
}


@pytest.mark.parametrize("columns", [8, 40])
@pytest.mark.parametrize("edit", EDITS)
def test_edited_rows_are_linked_and_no_others(edit, columns):
    train, test = measurements(columns)
    assert linked(train, EDITS[edit](test)) == PLANTED
    assert not linked(train, EDITS[edit](test[10:]))


@pytest.mark.parametrize("start", [0, 200])
def test_an_index_column_hides_no_copy(start):
    train, test = measurements()
    assert linked(numbered(train), numbered(test, start)) == PLANTED


def census(n_rows, n_weights):
    """Rows of a few common levels and one weight, of which each alone could be a coincidence."""
    rng = np.random.default_rng(0)
    levels = rng.geometric(0.5, (n_rows, 5))
    return np.column_stack([levels, 7 * rng.integers(1, n_weights, n_rows)]).astype(float)


def test_weak_matches_are_linked_where_they_far_exceed_chance():
    rows = census(2400, 1500)
    train, test = numbered(rows[:2000]), numbered(np.vstack([rows[:400], rows[2000:]]), 2000)
    found = linked(train, test)
    assert {(number, 2000 + number) for number in range(400)} <= found and len(found) < 410
    assert not linked(train, test[400:])


def test_matches_are_not_linked_where_a_table_matches_itself_as_often():
    # The columns rise together, so that their values look far rarer than the rows are.
    rows = np.random.default_rng(0).integers(0, 3000, (2500, 1)) * np.arange(7, 12)
    assert not linked(numbered(rows[:2000]), numbered(rows[2000:], 2000))


def test_matches_are_not_linked_where_a_coarse_table_was_rid_of_its_own():
    rows = np.random.default_rng(0).integers(0, 5, (2500, 5))
    assert not linked(numbered(np.unique(rows[:2000], axis=0)), numbered(rows[2000:], 2000))


def test_a_grid_of_experiments_is_no_copy_of_itself_shifted():
    rng = np.random.default_rng(0)
    subjects = rng.normal(size=(20, 8)).repeat(30, axis=0)
    rows = np.column_stack([subjects, np.tile(np.arange(30), 20)])
    is_test = rng.random(len(rows)) < 0.2
    assert not linked(rows[~is_test], rows[is_test] * 2.54)


def test_rows_that_agree_by_chance_are_not_linked():
    rng = np.random.default_rng(0)
    mood = rng.normal(size=(500, 1))
    tables = {
        "small integers": rng.integers(0, 5, (500, 6)),
        "a survey": (3 + mood + rng.normal(0, 0.4, (500, 20))).round().clip(1, 5),
        "one-hot": np.eye(12)[rng.integers(0, 12, (500, 4))].reshape(500, -1),
        "a slow drift": rng.normal(0, 0.003, (500, 10)).cumsum(axis=0),
        "one factor": mood * rng.uniform(1, 2, 12),
    }
    for name, rows in tables.items():
        is_test = rng.random(len(rows)) < 0.2
        assert not linked(numbered(rows[~is_test]), numbered(rows[is_test].round(2), 900)), name


def test_a_rounded_copy_is_linked_unless_it_is_rejected_or_the_search_is_off(work):
    train, test = measurements()
    for part, rows in {"train": train, "test": test[9:].round(2)}.items():
        table = pd.DataFrame(rows).add_prefix("x").assign(label=np.arange(len(rows)) % 2)
        write(work.raw / f"{part}.csv", table.to_csv(index=False))
    work.dataset = {"sources": [{"layout": "table", "table": "{split}.csv", "values": "x*"}]}
    work.split = {"version": "v1", "protocol": "holdout"}
    work.run("manifest")
    [link] = work.table("links").itertuples()
    assert work.json("data/manifests/set/manifest.json")["searched"] == {}
    assert link.kind == "near" and set(work.table().line[[link.a, link.b]]) == {"2", "201"}

    write(work.curated / "pairs.csv", f"a,b,verdict\n{link.a},{link.b},different\n")
    work.run("manifest")
    assert work.table("links").empty
    (work.curated / "pairs.csv").unlink()
    work.dataset["links"] = {"near": False}
    work.run("manifest")
    assert work.table("links").empty


def test_a_new_link_across_a_frozen_split_is_a_finding(work, monkeypatch):
    rows = measurements()[0][:40]
    table = (
        pd.DataFrame(np.vstack([rows, rows.round(2)])).add_prefix("x").assign(label=["a", "b"] * 40)
    )
    write(work.raw / "rows.csv", table.to_csv(index=False))
    work.dataset = {"sources": [{"layout": "table", "values": "x*"}]}
    work.split = {"version": "v1", "protocol": "holdout"}
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("foldproof.data.modalities.values.copied_rows", lambda *_: [])
        work.run("check")
    frozen = work.folds()
    assert "[near-copy-across-parts]" in work.run("check", status=1)
    assert work.folds() == frozen
