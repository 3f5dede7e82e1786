"""`foldproof.audit` and `foldproof.groups` on folders, tables and DataFrames."""

import html
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold

import foldproof
from helpers import TINTS, picture, save, shell

PARTS = ("train", "val", "test")
EXACT_ONLY = {"links.near": False, "links.sequences": False}


@pytest.fixture(scope="module", autouse=True)
def store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FOLDPROOF_STORE", str(tmp_path_factory.mktemp("store")))
        yield


def visits(patients):
    values = np.random.default_rng(0).normal(size=(len(patients), 3)).round(5)
    table = pd.DataFrame(values, columns=["Weight", "Pulse", "Sugar"])
    return table.assign(patient=patients, label=["ill" if n % 2 else "well" for n in patients])


@pytest.fixture
def scans(tmp_path):
    """Twelve pictures, of which the last two are tested on and repeat the first two."""
    sources = [*range(10), 0, 1]
    kinds = [("cat", "dog")[source % 2] for source in sources]
    names = [f"{kind}/{n:02}.png" for n, kind in enumerate(kinds)]
    images = [picture(n, TINTS[kind], (32, 32)) for n, kind in zip(sources, kinds, strict=True)]
    save(tmp_path / "data", dict(zip(names, images, strict=True)))
    return pd.DataFrame({"Scan": names, "Finding": kinds}, index=list("lkjihgfedcba"))


def test_audit_stays_a_function_whatever_is_imported_first(tmp_path):
    code = (
        "import sys, foldproof; assert 'pandas' not in sys.modules\n"
        "from foldproof.audit.run import run_audit\n"
        "from foldproof import audit\n"
        "import foldproof.audit.fix\n"
        "assert callable(audit) and foldproof.audit is audit and 'torch' not in sys.modules"
    )
    shell(tmp_path, sys.executable, "-c", code)


def test_frames_of_paths_are_audited_priced_and_fixed(scans, tmp_path):
    train, test = scans[:8], scans[8:]
    result = foldproof.audit(
        train=train,
        test=test,
        root=tmp_path / "data",
        predictions=test.assign(predicted=["dog", "dog", "cat", "dog"]),
        settings=EXACT_ONLY,
    )
    assert result.verdict == "leaks" and list(result.links.kind) == ["exact"] * 2
    assert sorted(result.samples.row[result.samples.leak != ""]) == ["a", "b"]
    assert result.price.inflation.value == 0.25
    fixed = result.fix(out=tmp_path / "fixed")
    pd.testing.assert_frame_equal(fixed.train, train[2:])
    pd.testing.assert_frame_equal(fixed.test, test)
    assert foldproof.audit(tmp_path / "fixed", settings=EXACT_ONLY).verdict == "clear"


def test_a_test_frame_may_repeat_a_row_and_so_may_its_predictions(scans, tmp_path):
    test = scans.iloc[[9, 8, 9, 10, 11]]
    predictions = test.assign(predicted=["dog", "dog", "dog", "cat", "dog"])[::-1]
    options = {"train": scans[:8], "test": test, "root": tmp_path / "data", "settings": EXACT_ONLY}
    assert foldproof.audit(**options, predictions=predictions).price.scores["all"].value == 0.75


def test_rows_whose_files_are_not_found_never_pass(scans, tmp_path):
    rows = scans.assign(age=np.arange(12) ** 1.5, weight=np.arange(12) ** 0.5)
    with pytest.raises(foldproof.InputError, match="`root`"):
        foldproof.audit(train=rows[:8], test=rows[8:])
    rows.loc["c", "Scan"] = "dog/absent.png"
    with pytest.raises(foldproof.InputError, match="1 row: c"):
        foldproof.groups(rows, root=tmp_path / "data", settings=EXACT_ONLY)


def test_a_folder_is_given_a_split_and_shows_its_report(scans, tmp_path):
    folder = (tmp_path / "data").rename(tmp_path / "<b>data")
    result = foldproof.audit(folder, settings=EXACT_ONLY)
    assert result.verdict == "no-split"
    page = result._repr_html_()
    assert "<b>" not in page and "Audit of &lt;b&gt;data" in html.unescape(page)
    assert result.save(tmp_path / "report").is_file()
    train, val, test, _ = result.fix(shares=(2, 0, 1))
    assert (len(train), len(val), len(test)) == (8, 0, 4)
    assert set(train.group).isdisjoint(test.group) and set(test.split) == {"test"}


def test_a_table_with_no_files_beside_it_is_read_and_written_as_it_is(tmp_path):
    table = visits([*range(30), 7]).assign(split=["train"] * 24 + ["test"] * 7)
    table["patient"] = table.patient.map("{:03}".format)
    (tmp_path / "data").mkdir()
    table.to_csv(path := tmp_path / "data/visits.csv", index=False)
    result = foldproof.audit(path, group="patient")
    assert result.leaked["by_cause"] == {"same patient": 1} and result.leaked["of"] == 7
    result.fix(out=tmp_path / "fixed")
    kept = [line for line in path.read_text().splitlines() if not line.endswith("007,ill,train")]
    assert (tmp_path / "fixed/visits.csv").read_text().splitlines() == kept


def test_a_test_frame_without_labels_gains_no_column():
    table = visits([*range(30), 7])
    train, test = table[:24], table[24:].drop(columns="label").astype({"patient": float})
    fixed = foldproof.audit(train=train, test=test).fix()
    pd.testing.assert_frame_equal(fixed.test, test)
    pd.testing.assert_frame_equal(fixed.train, train.drop(index=7))


def test_a_file_in_both_frames_keeps_the_row_of_its_part(scans, tmp_path):
    train = scans.iloc[[2, 3, 4, 4, 5, 6]].assign(note="seen")
    test = scans[6:10].assign(note="held")
    result = foldproof.audit(train=train, test=test, root=tmp_path / "data", settings=EXACT_ONLY)
    pd.testing.assert_frame_equal(result.fix("drop-train").test, test)
    pd.testing.assert_frame_equal(result.fix("drop-test").train, train.drop_duplicates())


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(12, 20), st.sampled_from(PARTS)), max_size=25), st.booleans())
def test_any_leaking_split_becomes_clear_and_kept_rows_are_unchanged(drawn, is_one_frame):
    placed = [*enumerate(PARTS * 4), (12, "train"), (12, "test"), *drawn]
    patients, parts = zip(*placed, strict=True)
    # Labels repeat in this index, and its name makes it a column.
    table = visits(patients).assign(usage=pd.Categorical(parts)).set_index("patient")
    frames = {part: table[table.usage == part] for part in PARTS}
    result = foldproof.audit(**({"data": table} if is_one_frame else frames), group="patient")
    assert result.verdict == "leaks"
    for strategy in ("drop-train", "drop-test", "redraw"):
        fixed = dict(zip(PARTS, result.fix(strategy), strict=False))
        assert foldproof.audit(**fixed, group="patient").verdict == "clear"
        assert all((rows.usage == part).all() for part, rows in fixed.items())
        kept = pd.concat(fixed.values()).sort_values("Weight").drop(columns="usage")
        original = table.sort_values("Weight").drop(columns="usage")
        if strategy != "redraw":
            whole = "test" if strategy == "drop-train" else "train"
            pd.testing.assert_frame_equal(fixed[whole], frames[whole])
            original = original[original.Weight.isin(kept.Weight)]
        pd.testing.assert_frame_equal(kept, original)


def test_groups_keep_patients_and_copies_in_one_fold_of_scikit_learn():
    table = visits([n // 2 for n in range(60)]).sample(frac=1, random_state=0)
    table.loc[40, ["Weight", "Pulse", "Sugar"]] = table.loc[0, ["Weight", "Pulse", "Sugar"]]
    groups = foldproof.groups(table)
    assert len(set(groups)) == 29
    for train, test in GroupKFold(3).split(table, groups=groups):
        assert foldproof.audit(train=table.iloc[train], test=table.iloc[test]).verdict == "clear"
    assert len(set(foldproof.groups(table[["Weight", "Pulse", "Sugar"]].to_numpy()))) == 59


def test_a_possible_id_is_kept_together_by_groups_and_stops_a_fix():
    table = visits([n // 3 * 37 for n in range(90)]).rename(columns={"patient": "akte"})
    with pytest.warns(UserWarning, match="akte"):
        assert len(set(foldproof.groups(table))) == 30
    assert len(set(foldproof.groups(table, not_group="akte"))) == 90
    result = foldproof.audit(train=table[::2], test=table[1::2])
    assert result.verdict == "undecided" and "--group akte" in repr(result)
    with pytest.raises(foldproof.UndecidedError):
        result.fix()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "found NoneType"),
        (pd.DataFrame(), "found none"),
        (np.zeros((2, 8, 8)), "Save images as files"),
        (pd.DataFrame([[1, 2]], columns=["a", "A"]), "each column once"),
        (pd.DataFrame({"kind": ["a", "b"] * 9}), "^data: expected a column of text"),
    ],
)
def test_unusable_data_is_explained(data, message):
    with pytest.raises(foldproof.InputError, match=message):
        foldproof.audit(data)
