"""A frozen split never changes, and changed inputs need a new version."""

import shutil

import pytest

from helpers import draw, grid, picture, write


@pytest.fixture
def frozen(work):
    """Run the pipeline once, and return the file of split v1."""
    draw(work.raw, *grid())
    work.run()
    return work.root / "data/splits/set/v1.json"


def change_seed(work):
    work.split["seed"] = 1


def add_file(work):
    draw(work.raw, "a/cat/new.png")


def remove_file(work):
    (work.raw / "a/cat/0.png").unlink()


def edit_file(work):
    picture("other").save(work.raw / "a/cat/0.png")


def declare_group(work):
    write(work.curated / "groups.csv", "id,group\na/cat/0.png,p\n")


def relabel(work):
    write(work.curated / "aliases.csv", "alias,class\ncat,lynx\n")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (change_seed, "split.seed was 0, and is now 1"),
        (add_file, "1 sample added: a/cat/new.png"),
        (remove_file, "1 sample removed: a/cat/0.png"),
        (edit_file, "1 sample with another hash: a/cat/0.png"),
        (declare_group, "another declared group: a/cat/0.png (none -> p)"),
        (relabel, "30 samples with another class: a/cat/0.png (cat -> lynx)"),
    ],
)
def test_a_change_needs_a_new_version(work, frozen, change, message):
    before, fingerprint = frozen.read_bytes(), work.metrics["split"]["fingerprint"]
    change(work)
    refusal = work.run("split", status=1)
    assert message in refusal and "split.version: v2" in refusal
    work.split["version"] = "v2"
    work.run()
    assert frozen.read_bytes() == before
    assert work.metrics["split"]["fingerprint"] != fingerprint
    assert work.json("data/splits/set/v2.json")["parent"] == (
        None if change is change_seed else "v1"
    )


def test_added_samples_leave_the_known_ones_in_their_parts(work, frozen):
    first = work.metrics
    draw(work.raw, *(added := grid(numbers=range(10, 15))))
    work.split["version"] = "v2"
    work.run()
    for name, fold in work.folds("v2").items():
        for part in ("train", "val", "test"):
            assert set(fold[part]) - set(added) == set(work.folds("v1")[name][part])
        assert fold["counts"] == {"train": 48, "val": 12, "test": 30, "withheld": 0}
    for path in added:
        (work.raw / path).unlink()
    work.split["version"] = "v1"
    work.run()
    assert work.metrics == first


@pytest.mark.parametrize(("version", "stage"), [("v1", "split"), ("v2", "check")])
def test_an_edit_to_any_version_is_noticed(work, frozen, version, stage):
    work.split |= {"version": "v2", "seed": 1}
    work.run()
    frozen.write_text(frozen.read_text().replace('"a/cat/0.png",', "", 1))
    work.split |= {"version": version, "seed": int(version == "v2")}
    assert "v1.json was edited" in work.run(stage, status=1)


def test_a_newer_format_is_refused(work, frozen):
    frozen.write_text(frozen.read_text().replace('"format": 1', '"format": 99'))
    assert "Install a newer foldproof" in work.run("split", status=2)


def test_a_draft_follows_its_inputs(work, frozen):
    work.split["version"] = "draft"
    work.run()
    first = work.folds("draft")
    change_seed(work)
    work.run()
    assert work.folds("draft") != first
    assert work.metrics["split"]["version"] == "draft"


@pytest.fixture
def listed(work):
    """List one domain for each part, and return the `lists` key for the test to edit."""
    draw(work.raw, *grid())
    for part, domain in zip(("train", "val", "test"), "abc", strict=True):
        write(work.curated / f"{part}.txt", "".join(f"{path} 1\n" for path in grid(domain)))
    lists = {part: f"{part}.txt" for part in ("train", "val", "test")}
    work.split = {"version": "v1", "protocol": "lists", "lists": lists}
    return lists


def test_lists_are_followed_and_frozen(work, listed):
    write(work.curated / "test.txt", "\n".join(grid("c")[1:]))
    work.run()
    fold = work.folds()["fold0"]
    assert (fold["train"], fold["val"], fold["test"]) == (grid("a"), grid("b"), grid("c")[1:])
    assert fold["withheld"] == {"c/cat/0.png": "in no list"}
    write(work.curated / "test.txt", "\n".join(grid("c")))
    assert "test.txt now lists other samples" in work.run("split", status=1)


def test_lists_are_checked_against_their_lines(work, listed):
    listed["counts"] = {"test": 19}
    assert "expected 19 test samples, as `counts` says, found 20" in work.run("split", status=2)
    write(work.curated / "test.txt", "c/cat/0.png\nc/cat/typo.png\n")
    assert "line 2: c/cat/typo.png" in work.run("split", status=2)
    assert not (work.root / "data/splits/set/v1.json").exists()


def test_without_a_val_list_validation_comes_from_training(work, listed):
    listed |= {"train": ["train.txt", listed.pop("val")]}
    work.run()
    fold = work.folds()["fold0"]
    assert sorted(fold["train"] + fold["val"]) == grid("ab") and len(fold["val"]) == 8


def test_validation_reused_as_test_fails_the_stage(work, listed):
    listed["val"] = "test.txt"
    assert "[validation-is-test]" in work.run("check", status=1)
    assert "expected a passed check" in work.run("cache", status=1, first="cache")


def test_a_leak_passes_only_by_name_and_is_named_in_the_result(work, listed):
    shutil.copy(work.raw / "a/cat/0.png", work.raw / "c/cat/0.png")
    assert "[copy-across-parts]" in work.run("check", status=1)
    assert work.findings["copy-across-parts"]["samples"] == ["a/cat/0.png", "c/cat/0.png"]
    work.split["allow"] = ["group-across-parts"]
    work.run("check", status=1)
    work.split["allow"] = ["copy-across-parts"]
    work.run()
    assert work.metrics["split"]["allowed_leaks"] == "copy-across-parts"


def test_splitting_by_frame_is_a_leak_until_allowed(work):
    draw(
        work.raw,
        *(f"{c}/v{c}{v}_{n}.png" for c in ("cat", "dog") for v in range(5) for n in range(6)),
    )
    work.dataset["sources"] = [{"images": "{class}/{video}_*"}]
    work.split = {"version": "v1", "protocol": "holdout", "group_by": "none"}
    assert "[group-across-parts]" in work.run("check", status=1)
    work.split = {"version": "v2", "protocol": "holdout"}
    assert "No leaks found" in work.run("check")


def test_groups_that_are_declared_late_or_in_part(work):
    draw(work.raw, *grid("a", numbers=range(20)))
    work.split["protocol"] = "k-fold"
    work.run("check")
    rows = [f"{id_},{number // 4}" for number, id_ in enumerate(grid("a", numbers=range(20)))]
    write(work.curated / "groups.csv", "\n".join(["id,patient", *rows[:-3]]))
    work.split |= {"version": "v2"}
    assert "Change `split.seed` to draw afresh" in work.run("split", status=2)
    work.split["seed"] = 1
    assert "Not checked: no patient or video ids declared for 3 samples." in work.run()
    assert work.metrics["split"]["not_checked"].endswith("for 3 samples")
