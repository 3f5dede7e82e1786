"""Test texts, rows of values and undecoded files, and the ids that join them into groups."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import foldproof
from foldproof.baselines.weights import load_weights
from foldproof.data.layouts.table import TableSource
from foldproof.data.layouts.walk import walk
from helpers import canary, check_with, snapshot, write

MOODS = {"bad": ["awful", "broken", "糟"], "good": ["lovely", "superb", "好"]}


def reviews(count=90):
    """Return a table of texts in three domains, in each of which one word gives the class."""
    rng = np.random.default_rng(0)
    rows = []
    for n in range(count):
        mood = list(MOODS)[n % 2]
        filler = rng.integers(1e5, size=4)
        text = " ".join([*(f"w{number}" for number in filler), rng.choice(MOODS[mood])])
        rows.append(
            {"id": f"{n:03}", "text": f'{text}, "so"', "domain": "abc"[n % 3], "class": mood}
        )
    return pd.DataFrame(rows)


def use_table(work, table, **source):
    write(work.raw / "rows.csv", table.to_csv(index=False))
    work.dataset = {"sources": [{"layout": "table", **source}]}


WRITERS = {
    "tsv": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "parquet": lambda table, path: table.to_parquet(path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_the_same_samples_and_ids_stay_text(work, suffix):
    table = reviews(6).assign(
        id=["007", "7", "NA", "1e5", "=1+1", "null"], patient=["007", "7", "NA", "NA", "", ""]
    )
    use_table(work, table)
    output = work.run("manifest")
    expected = work.table().drop(columns=["rel_path", "line"])
    assert expected.group.to_dict() == {
        "007": "007",
        "7": "7",
        "NA": "1e5",
        "1e5": "1e5",
        "=1+1": "=1+1",
        "null": "null",
    }
    assert "[missing-group] 2 samples" in output and "[group-in-several-domains] 2" in output
    (work.raw / "rows.csv").unlink()
    WRITERS[suffix](table, work.raw / f"rows.{suffix}")
    work.run("manifest")
    assert work.table().drop(columns=["rel_path", "line"]).equals(expected)
    assert not any(b"awful" in data for data in snapshot(work.root / "data/manifests").values())


def test_stray_quotes_and_odd_line_ends_swallow_no_row(work):
    write(work.raw / "a_labelled.txt", '"Open quote\t1\nnext\x85line\t0\r\n\nclosed" here\t1\n')
    work.dataset = {"sources": [{"table": "{domain}_labelled.txt", "header": ["text", "class"]}]}
    work.run("manifest")
    assert sorted(work.table().length.astype(int)) == [9, 11, 12]


def test_inserting_a_row_renames_no_other(work):
    table = reviews().drop(columns="id")
    use_table(work, table)
    work.run("manifest")
    before = work.table().sha.to_dict()
    use_table(work, pd.concat([table[:1].assign(text="new"), table]))
    work.run("manifest")
    assert work.table().sha.to_dict().items() > before.items()


def test_ids_of_several_kinds_join_transitively_across_domains(work):
    table = reviews().assign(patient=[f"p{n}" for n in range(90)], device="")
    table.loc[[0, 1], "device"] = "p5"
    table.loc[2, "patient"] = "p1"
    use_table(work, table)
    work.run("check")
    groups = work.table().group
    assert groups[groups.duplicated(keep=False)].to_dict() == dict.fromkeys(
        ["000", "001", "002"], "000"
    )
    assert set(work.folds()["a"]["withheld"]) == {"001", "002"}
    assert work.findings["missing-group"]["count"] == 88

    def put_back(folds):
        folds["a"].train.append("002")
        del folds["a"].withheld["002"]

    assert check_with(work, put_back) == {"group-across-parts"}


def test_copies_near_copies_and_conflicting_labels(work):
    sentence = "The battery ran flat within two days, and the charger never worked at all."
    table = reviews()
    table.loc[[0, 1, 2, 3, 4, 5], "text"] = [
        sentence,
        "  THE BATTERY ran flat within two days and the charger never worked at all!!",
        sentence.replace("two", "three"),
        "The battery lasts for weeks, and the charger works.",
        "😀",
        "😡",
    ]
    table.loc[6, "text"] = " "
    use_table(work, table)
    work.run("check")
    assert work.table("links")[["a", "b", "kind"]].to_numpy().tolist() == [
        ["000", "001", "exact"],
        ["000", "002", "near"],
    ]
    assert work.findings["conflicting-labels"]["count"] == 3
    assert work.table().err["006"] == "empty text"

    write(work.root / "parts/train.csv", table[:1].to_csv(index=False))
    write(work.root / "parts/test.csv", table[1:].to_csv(index=False))
    parts = ["--train", "parts/train.csv", "--test", "parts/test.csv"]
    output = work.command("audit", "parts", *parts, status=1)
    assert "[copy-across-parts] 2 samples" in output and "[near-copy-across-parts] 2" in output
    assert "<blockquote>The battery" in (work.root / "foldproof-audit/report.html").read_text()


def test_tfidf_learns_with_a_vocabulary_of_the_training_part_alone(work):
    table = reviews()
    use_table(work, table)
    work.baseline = {"model": "tfidf", "steps": 30, "vocabulary": 2000}
    work.run()
    assert work.metrics["headline"]["value"] > 0.9
    work.command("trace", "set")
    stored = load_weights(work.root / "data/models/set/a/seed0.safetensors")[0]["_extra_state"]
    words = {term for term in json.loads(stored.numpy().tobytes()) if " " not in term}
    training = table.text[table.id.isin(work.folds()["a"]["train"])]
    assert words == set(CountVectorizer(token_pattern=r"\w+").fit(training).vocabulary_)

    def alter_samples(ids):
        table.loc[table.id.isin(ids), "text"] += " canary"
        use_table(work, table)

    canary(work, alter_samples)


def test_add_picks_the_model_that_reads_the_table(work, tmp_path):
    write(tmp_path / "rows.csv", reviews().to_csv(index=False))
    assert "Found 90 texts" in work.command(
        "add", "set", "--recipe", "table", "--from", tmp_path / "rows.csv"
    )
    assert "model: tfidf" in (work.root / "params.yaml").read_text()
    work.dataset = {"sources": [{"layout": "table"}]}
    work.baseline = {"model": "linear-probe"}
    assert "Set `baseline: {model: tfidf}`" in work.run("split", status=2)


def test_values_with_gaps_train_a_linear_model_that_never_reads_the_class(work):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"class": np.arange(90) % 2, "domain": list("abc") * 30})
    table = table.assign(x1=table["class"] * 9 + rng.normal(size=90), x2=rng.normal(1e6, 1, 90))
    table.loc[::7, "x2"] = np.nan
    use_table(work, table, values="*")
    work.baseline = {"model": "linear", "steps": 30}
    work.run()
    fold = foldproof.load("set").fold("a")
    rows = np.array([item["input"] for item in fold.dataset("train")], float)
    assert work.metrics["headline"]["value"] > 0.9 and rows.shape == (48, 2)
    assert np.allclose(fold.statistics, [np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)])


def test_undecoded_files_are_hashed_grouped_exported_and_scored_per_patient(work):
    for patient, slice_ in np.ndindex(12, 5):
        if slice_ < 3 or patient % 2:
            write(work.raw / f"{patient % 2}/p{patient}/{slice_}.dcm", f"DICM {patient} {slice_}")
    write(work.raw / "0/p0/9.dcm", "DICM 2 0")
    work.dataset = {"sources": [{"files": "{class}/{patient}/*"}]}
    work.split = {"protocol": "k-fold", "folds": 2}
    assert "not decoded" in work.run("check")
    assert work.table().group.nunique() == 11
    work.command("export", "set", "--format", "folders", "--out", "out")
    assert {path.read_text()[:4] for path in (work.root / "out/fold0").rglob("*.dcm")} == {"DICM"}
    benchmark = foldproof.load("set")
    assert benchmark.folds[0].dataset("test")[0]["input"].endswith(".dcm")

    # Each patient's first slice is wrong, and all of p1's are.
    predictions = {
        id_: str(int(id_[0]) ^ (id_.endswith("/0.dcm") or "/p1/" in id_))
        for id_ in work.table().index
    }
    metrics = benchmark.score(predictions)
    assert metrics["headline"]["value"] == pytest.approx(33 / 49, abs=1e-6)
    assert metrics["per_patient"]["accuracy"] == pytest.approx(
        (5 * 4 / 5 + 5 * 2 / 3 + 3 / 4) / 12, abs=1e-6
    )
    assert metrics["per_patient"]["voted_accuracy"] == pytest.approx(11 / 12, abs=1e-6)


def test_the_real_sentences_are_3000_with_their_repeats(work, real_data):
    work.command("add", "set", "--recipe", "sentences", "--from", real_data / "sentences")
    for stage in ("convert", "manifest", "split", "check"):
        work.command("stage", stage, "set")
    samples = work.table()
    assert samples.groupby("domain_id").size().tolist() == [1000] * 3
    is_repeat = samples.duplicated(["domain_id", "sha"])
    assert is_repeat.groupby(samples.domain_id).sum().tolist() == [10, 3, 4]
    assert samples.groupby("sha").group.nunique().max() == 1


def test_a_patient_is_one_whatever_else_each_table_holds(work):
    table = reviews(9).assign(PatientID=[f"p{n}" for n in range(9)]).drop(columns="domain")
    write(work.raw / "a.csv", table[:4].to_csv(index=False))
    later = table[4:].assign(device="d1", PatientID=["P0", "x", "y", "z", ""])
    write(work.raw / "b.csv", later.rename(columns={"PatientID": "patient"}).to_csv(index=False))
    work.dataset = {"sources": [{"table": "{domain}.csv", "group": ""}]}
    work.run("manifest")
    assert work.table().group.tolist() == ["000", "001", "002", "003", *["000"] * 5]


def test_an_id_that_is_the_class_is_no_group_and_a_tracklet_is_one(work):
    use_table(
        work,
        reviews(4)
        .drop(columns="domain")
        .rename(columns={"class": "subject"})
        .assign(tracklet=[1, 1, 2, 2]),
        **{"class": "{subject}"},
    )
    work.run("manifest")
    assert work.table().group.tolist() == ["000", "000", "002", "002"]


def test_values_are_ordered_by_name_and_lists_are_lists(work):
    for table, source in (
        ("x10,class,x9\n2,a,1\n4,b,3\n", {"values": "x*"}),
        ('values,class\n"[1,2]",a\n"[3, 4]",b\n', {}),
    ):
        write(work.raw / "rows.csv", table)
        contents = TableSource(**source).read(walk(work.raw), work.curated)
        assert [entry.content.tolist() for entry in contents.entries] == [[1, 2], [3, 4]]


def test_an_audit_takes_tables_that_number_their_own_rows(work):
    write(work.root / "parts/train.csv", "id,text\n0,one and the same\n1,first\n")
    write(work.root / "parts/test.csv", "id,text\n0,second\n1,One and the same.\n")
    for test, code in (("test", "copy-across-parts] 2"), ("train", "id-overlap] 2")):
        parts = ["--train", "parts/train.csv", "--test", f"parts/{test}.csv"]
        assert code in work.command("audit", "parts", *parts, status=1)
