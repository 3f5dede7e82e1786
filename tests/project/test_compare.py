"""`compare` measures what changed between results, and `trace` finds what was altered."""

import shutil

import pytest

import foldproof
from coverage_simulation import coverage
from helpers import TINY, draw, draw_pairs, grid, picture, shell, write


def commit(work):
    shell(work.root, "git", "init")
    shell(work.root, "git", "add", "metrics", "data/splits")
    shell(work.root, "git", "commit", "-m", "result")


def patient_of(sample_id):
    """Give each three consecutive images of a class to one patient: a/cat/7.png is c2."""
    _, class_name, number = sample_id.removesuffix(".png").split("/")
    return f"{class_name[0]}{int(number) // 3}"


@pytest.fixture
def patients(work):
    """Commit a leaking result on twenty patients, and set up a split by patient to follow it."""
    draw(work.raw, *grid("a", numbers=range(30)))
    rows = [f"{id_},{patient_of(id_)}" for id_ in grid("a", numbers=range(30))]
    write(work.curated / "groups.csv", "\n".join(["id,patient", *rows]))
    work.baseline = TINY | {"steps": 2}
    work.split = {
        "protocol": "k-fold",
        "folds": 2,
        "group_by": "none",
        "allow": "group-across-parts",
    }
    work.run()
    commit(work)
    work.split = {"version": "v2", "protocol": "k-fold", "folds": 2}
    return work


def test_closing_a_leak_shows_what_it_added_to_the_score(patients):
    before = patients.metrics["headline"]["value"]
    patients.run()
    output = patients.command("compare", "set")
    assert output.index("split.group_by was none, and is now group") < output.index("accuracy")
    assert "moved between parts" in output and "do not rank methods" in output
    assert "60 test samples" in output and "resampling 20 groups" in output
    assert f"(group-across-parts) is {before - patients.metrics['headline']['value']:.4f}" in output
    commit(patients)
    assert "price of the leak" in patients.command("compare", "set", "HEAD", "HEAD~1")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda work: work.baseline.update(steps=3), "the model differs"),
        (lambda work: draw(work.raw, "a/cat/new.png"), "the data differs"),
        (lambda work: work.split.update(domain_level="domain"), "ask different questions"),
        (lambda work: work.split.update(folds=5), "the training parts differ in size"),
    ],
)
def test_a_leak_is_not_blamed_when_anything_else_changed(patients, change, reason):
    change(patients)
    patients.run()
    output = patients.command("compare", "set")
    assert reason in output and "price" not in output


def test_on_one_protocol_the_difference_is_paired(work):
    draw(work.raw, *grid(["a_1", "b&c"], numbers=range(25)))
    work.run("check")
    benchmark = foldproof.load("set")
    predictions = dict.fromkeys(benchmark.samples.sample_id, "cat")
    benchmark.score(predictions, name="cats")
    benchmark.score(predictions | {"a_1/dog/0.png": "dog", "b&c/dog/0.png": "dog"}, name="a_bit")
    arguments = ["compare", "set", "--results", "cats", "a_bit"]
    # Each score alone is uncertain by 0.1; their difference is not.
    output = work.command(*arguments)
    assert "difference in accuracy is +0.0200 (95% interval +0.0000 to +0.0500)" in output
    markdown = work.command(*arguments, "--format", "markdown")
    latex = work.command(*arguments, "--format", "latex")
    assert "| a_bit (unverified) | 0.5200 | 0.5200 | 0.5200 |" in markdown
    assert r"Result & a\_1 & b\&c & accuracy" in latex
    for text in (markdown, latex):
        assert "leave-domains-out with 2 folds" in text and benchmark.fingerprint[:12] in text


def test_a_missing_result_or_revision_is_named(patients):
    assert "revision 'nowhere'" in patients.command("compare", "set", "nowhere", status=2)
    assert "results/x.json" in patients.command("compare", "set", "--results", "x", status=2)


def test_the_paired_interval_covers_the_truth_and_would_not_without_groups():
    assert 0.92 <= coverage(groups=29, trials=150, resamples=300) <= 0.99
    assert coverage(groups=29, trials=30, resamples=100, by_group=False) < 0.7


@pytest.fixture
def traced(work):
    """Run a segmentation benchmark, whose chain has every kind of link."""
    draw_pairs(work.raw, range(20))
    work.use_masks()
    work.baseline = TINY | {"steps": 2}
    work.run()
    return work


def append(path, text=" "):
    path.write_bytes(path.read_bytes() + text.encode())


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


DAMAGE_BY_LINK = [
    ("result", lambda root: append(root / "metrics/set.json")),
    ("result", lambda root: append(root / "metrics/set/scores.csv")),
    ("result", lambda root: replace(root / "params.yaml", "steps: 2", "steps: 3")),
    (
        "result",
        lambda root: replace(root / "params.yaml", "scoring: {}", "scoring: {threshold: 0.4}"),
    ),
    ("split", lambda root: append(root / "metrics/set/findings.json")),
    ("weights", lambda root: append(root / "data/models/set/fold0/seed0.safetensors")),
    ("cache", lambda root: append(root / "data/caches/set/fold0/statistics.json")),
    (
        "split",
        lambda root: replace(root / "data/splits/set/v1.json", '"train": [', '"train": ["0",'),
    ),
    (
        "split",
        lambda root: replace(root / "params.yaml", "version: v1", "version: v1\n      seed: 1"),
    ),
    ("split, manifest, masks, raw", lambda root: append(root / "data/manifests/set/samples.csv")),
    (
        "masks",
        lambda root: shutil.copy(root / "data/masks/set/1.png", root / "data/masks/set/2.png"),
    ),
    ("raw", lambda root: picture(0).save(root / "data/raw/set/images/7.png")),
    ("raw", lambda root: append(root / "data/raw/set/masks/7.png")),
    ("raw", lambda root: draw_pairs(root / "data/raw/set", ["new"])),
    ("raw", lambda root: write(root / "data/curated/set/groups.csv", "id,patient\n1,p\n2,p")),
    ("raw", lambda root: write(root / "data/curated/set/exclusions.csv", "id\n1")),
]


def test_trace_names_each_broken_link(traced, tmp_path, monkeypatch):
    output = traced.command("trace", "set")
    links = [line.split()[0] for line in output.splitlines()[:-1] if line[0] != " "]
    assert links == ["result", "weights", "cache", "split", "manifest", "masks", "raw"]
    for number, (link, damage) in enumerate(DAMAGE_BY_LINK):
        root = shutil.copytree(traced.root, tmp_path / str(number))
        monkeypatch.chdir(root)
        damage(root)
        assert f"broken at: {link}." in traced.command("trace", "set", status=1)


def test_a_colleague_needs_only_git_and_their_own_download(traced):
    for folder in ("data/models", "data/caches", "data/masks", ".foldproof"):
        shutil.rmtree(traced.root / folder)
    download = traced.raw.rename(traced.root.parent / "theirs")
    assert "foldproof add set --from" in traced.command("trace", "set", status=1)
    traced.command("add", "set", "--from", download)
    output = traced.command("trace", "set")
    assert "40 files" in output and "not on this machine" in output


def test_a_named_result_is_traced_to_its_predictions(traced):
    benchmark = foldproof.load("set")
    [fold] = benchmark.folds
    folder = fold.save_predictions("out", {id_: traced.mask(id_) for id_ in fold.ids("test")})
    benchmark.score("out", name="mine")
    assert "dice 1.0000" in traced.command("trace", "set", "--result", "mine")
    next(folder.glob("*.png")).unlink()
    assert "at: predictions." in traced.command("trace", "set", "--result", "mine", status=1)
