"""Test the manifest's tables and card, and the curated files that change them."""

import hashlib
import shutil

import pytest
from PIL import Image

from foldproof.data.modalities.image import modality
from foldproof.utils import parallel
from helpers import draw, grid, picture, snapshot, write


def test_the_tables_describe_the_files(work):
    draw(work.raw, *grid("ab", numbers=range(2)))
    work.run("manifest")
    data = (work.raw / "b/dog/1.png").read_bytes()
    assert list(work.table().loc["b/dog/1.png"].items())[:13] == [
        ("sample_id", "b/dog/1.png"),
        ("rel_path", "b/dog/1.png"),
        ("domain_id", "b"),
        ("class_id", "1"),
        ("width", "48"),
        ("height", "48"),
        ("mode", "RGB"),
        ("file_size", str(len(data))),
        ("sha", hashlib.blake2b(data, digest_size=16).hexdigest()),
        ("split", ""),
        ("dup_group", "b/dog/1.png"),
        ("group", "b/dog/1.png"),
        ("err", ""),
    ]
    assert work.table("domains").loc["a", ["n_samples", "n_classes"]].tolist() == ["4", "2"]
    assert work.table("classes").canonical_name.tolist() == ["cat", "dog"]


def test_every_file_is_a_sample_an_error_or_counted(work, monkeypatch):
    monkeypatch.setattr(modality, "HUGE_PIXELS", 9000)
    draw(work.raw, *grid(), "a/cat/deeper/1.png", "__MACOSX/cat/1.png", "a/cat/._1.png")
    write(work.raw / "a/cat/page.jpg", "<html>")
    write(work.raw / "notes.txt", "")
    picture("tiny", size=(8, 40)).save(work.raw / "b/cat/tiny.png")
    picture("huge", size=(100, 100)).save(work.raw / "b/cat/huge.PNG")
    work.run("check")
    assert len(work.table()) == 63
    assert work.json("data/manifests/set/manifest.json")["ignored_files"] == 4
    assert {code: finding["samples"] for code, finding in work.findings.items()} == {
        "broken-file": ["a/cat/page.jpg"],
        "tiny-image": ["b/cat/tiny.png"],
        "huge-image": ["b/cat/huge.PNG"],
        "ignored-image": ["a/cat/deeper/1.png"],
    }
    assert "a/cat/page.jpg (not an image)" in work.card
    assert work.folds()["b"]["withheld"] == {"a/cat/page.jpg": "broken: not an image"}


def test_workers_and_a_warm_store_give_the_same_bytes(work, monkeypatch):
    draw(work.raw, *grid(numbers=range(25)))
    work.run("manifest")
    first = snapshot(work.root / "data/manifests")
    work.run("manifest")
    assert snapshot(work.root / "data/manifests") == first
    shutil.rmtree(work.root / ".foldproof")
    monkeypatch.setattr(parallel, "_WORTH_PROCESSES", 0)
    work.run("manifest")
    assert snapshot(work.root / "data/manifests") == first


def test_spellings_merge_but_similar_names_do_not(work):
    draw(work.raw, "a/Alarm_Clock/1.png", "b/alarm clock/1.png", "b/alarm clock/2.png")
    draw(work.raw, "a/cat/1.png", "b/cats/1.png")
    assert "a lacks cats, b lacks cat" in work.run("convert", status=2)
    write(work.curated / "aliases.csv", "alias,class\nCats,cat\n")
    work.run("manifest")
    classes = work.table("classes")
    assert classes[["canonical_name", "aliases"]].to_numpy().tolist() == [
        ["alarm clock", "Alarm_Clock"],
        ["cat", "cats"],
    ]


def test_an_unmapped_name_stops_the_run(work):
    draw(work.raw, *grid("ab", ("cat", "dog", "puppy"), [1]))
    work.dataset["classes"] = ["dog", "cat"]
    assert "found also puppy (as in a/puppy/1.png, b/puppy/1.png)" in work.run("convert", status=2)
    write(work.curated / "aliases.csv", "alias,class\npuppy,dog\n")
    work.run("manifest")
    assert work.table().class_id["a/puppy/1.png"] == "0"


@pytest.mark.parametrize(
    ("aliases", "message"),
    [("x,cat\nX,dog", "and for 'cat'"), ("x,y\ny,cat", "itself an alias"), ("x,", "line 2")],
)
def test_contradictory_aliases_are_refused(work, aliases, message):
    draw(work.raw, *grid(numbers=[1]))
    write(work.curated / "aliases.csv", f"alias,class\n{aliases}\n")
    assert message in work.run("convert", status=2)


def test_common_classes_withhold_the_others(work):
    draw(work.raw, *grid(), "a/owl/1.png")
    work.dataset["class_sets"] = "common"
    work.run("check")
    assert work.folds()["a"]["withheld"] == {"a/owl/1.png": "excluded: class not in every domain"}
    assert "| owl | 1 | **0** | **0** |" in work.card
    assert "2 empty cells" in work.card


def test_the_card_shows_copies_conflicts_and_profiles(work):
    draw(work.raw, *grid("ab"))
    shutil.copy(work.raw / "a/cat/0.png", work.raw / "b/dog/copy.png")
    shutil.copy(work.raw / "a/cat/1.png", work.raw / "a/cat/copy.png")
    for name in ("cat", "dog"):
        (work.raw / "red" / name).mkdir(parents=True)
        Image.new("RGB", (50, 40), (200, 0, 0)).save(work.raw / "red" / name / "1.png")
    work.dataset["about"] = {"terms": "Research only"}
    work.run("manifest")
    across, within = work.card.split("Within a domain")
    assert "- a/cat/0.png, b/dog/copy.png (**conflicting labels**: cat, dog)" in across
    assert "- a/cat/1.png, a/cat/copy.png\n" in within
    assert "| red | 200, 0, 0 | 0.0 | 1.00 | 0 | 50 × 40 | 0 |" in work.card
    assert "| Terms | Research only |" in work.card


def test_markup_in_a_name_stays_text(work):
    draw(work.raw, *grid("ab", ("<b>x|y", "*z*"), [1]))
    work.run("manifest")
    assert r"| \<b\>x\|y |" in work.card
    assert r"| \*z\* |" in work.card


def test_names_that_collide_on_other_disks_are_reported(work):
    draw(work.raw, *grid(), "a/cat/x.png", "a/cat/X.png", "b/Dog/y.png")
    work.run("check")
    collisions = ["a/cat/X.png", "a/cat/x.png", "b/Dog", "b/dog"]
    assert work.findings["case-collision"]["samples"] == collisions


def test_a_table_gives_ids_labels_and_groups(work):
    draw(work.raw, "img/x.png", "img/y.png", "img/unlisted.png")
    write(
        work.raw / "labels.csv",
        "ID;File;Diagnosis;Patient;Age\n007;x.png;no;NA;3\n1e5;img\\y.png;yes;NA;4\n9;z.png;no;;5\n",
    )
    work.dataset["sources"] = [{"layout": "table", "columns": {"class": "Diagnosis"}}]
    assert "columns not used: age" in work.run("manifest")
    columns = ["sample_id", "rel_path", "class_id", "declared_group", "group", "err"]
    assert work.table()[columns].to_numpy().tolist() == [
        ["007", "img/x.png", "0", "NA", "007", ""],
        ["1e5", "img/y.png", "1", "NA", "007", ""],
        ["9", "z.png", "0", "", "9", "file not found"],
    ]


def test_a_table_cannot_reach_outside_the_raw_folder(work):
    draw(work.raw, "x.png", "../secret.png")
    write(work.raw / "labels.csv", "path,class\nx.png,a\n../secret.png,b\n")
    work.dataset["sources"] = [{"layout": "table"}]
    work.run("manifest")
    assert work.table().loc["../secret.png", ["err", "sha"]].tolist() == ["file not found", ""]


def test_either_level_of_a_domain_can_be_held_out(work):
    draw(work.raw, *grid(["north/c1", "north/c2", "south/c1"]))
    work.dataset["sources"] = [{"images": "{site}/{camera}/{class}/*"}]
    work.run("check")
    assert list(work.folds()) == ["north_c1", "north_c2", "south_c1"]
    assert work.table("domains").parent.to_dict() == {
        "north": "",
        "north/c1": "north",
        "north/c2": "north",
        "south": "",
        "south/c1": "south",
    }
    work.split |= {"version": "v2", "domain_level": "site"}
    work.run("check")
    assert work.folds("v2")["north"]["domains"]["test"] == {"north/c1": 20, "north/c2": 20}


def test_a_field_without_a_role_stops_the_run(work):
    draw(work.raw, "a/cat/p1_1.png")
    work.dataset["sources"] = [{"images": "{domain}/{class}/{person}_*"}]
    assert 'group: "{person}"' in work.run("convert", status=2)


def test_one_id_in_two_domains_needs_a_scope(work):
    draw(work.raw, *(f"{domain}/cat/p1_{number}.png" for domain in "ab" for number in (1, 2)))
    work.dataset["sources"] = [{"images": "{domain}/{class}/{patient}_*"}]
    assert "'p1' is in a, b" in work.run("convert", status=2)
    for scope, groups in (("global", 1), ("domain", 2)):
        work.dataset["group_scope"] = scope
        work.run("manifest")
        assert work.table().group.nunique() == groups


def test_groups_and_exclusions_come_from_curated_tables(work):
    draw(work.raw, *grid())
    write(work.curated / "groups.csv", "path,video\na/cat/0,V1\na/dog/0.png,v1\ntypo.png,v1\n")
    write(work.curated / "exclusions.csv", "id,reason\nb/cat/0.png,blurred\n")
    # The row that fits no sample may be meant for one of those that have no row.
    assert "[unmatched-rows] groups.csv has 1 row" in work.run("split", status=2)
    write(work.curated / "groups.csv", "path,video\na/cat/0,V1\na/dog/0.png,v1\n")
    work.run("check")
    assert work.table().group["a/dog/0.png"] == "a/cat/0.png"
    assert work.findings["missing-group"]["count"] == 57
    assert work.folds()["b"]["withheld"] == {"b/cat/0.png": "excluded: blurred"}


def test_a_linked_folder_that_dvc_would_skip_stops_the_run(work, tmp_path):
    draw(work.raw, *grid("a"))
    draw(tmp_path, *grid("b"))
    (work.raw / "b").symlink_to(tmp_path / "b")
    assert "links that DVC cannot hash: b" in work.run("convert", status=2)


def test_too_few_samples_mark_the_result_incomplete(work):
    draw(work.raw, *grid())
    work.dataset["expect"] = {"samples": 60, "domains": {"A": 20}}
    work.run()
    assert work.metrics["split"]["complete"] is True
    work.dataset["expect"] = {"samples": 60, "domains": {"A": 21}}
    assert "only 20 of 21 in A" in work.run()
    assert work.metrics["split"]["complete"] is False


def test_an_edited_manifest_is_noticed(work):
    draw(work.raw, *grid())
    work.run("manifest")
    path = work.root / "data/manifests/set/samples.csv"
    path.write_text(path.read_text().replace("a/cat/0.png,a,0", "a/cat/0.png,a,1"))
    assert "samples.csv: expected the hash" in work.run("split", status=1, first="split")
