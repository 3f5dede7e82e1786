"""`init`, `add`, and the recipes that `add` reads."""

import shutil
import sys
import tarfile
import zipfile

import pytest
import yaml

from foldproof.data.recipes import load_recipe, recipe_files
from foldproof.project.params import Params
from foldproof.project.setup import TEMPLATES
from foldproof.project.setup.add import DEMOS
from helpers import REPOSITORY, draw, grid, shell, snapshot, write


@pytest.fixture
def download(tmp_path):
    draw(tmp_path / "down load", *grid(numbers=range(3)))
    return tmp_path / "down load"


def add(work, *arguments, status=0):
    return work.command("add", "set", "--recipe", "domain-folders", *arguments, status=status)


def read_params(work):
    return yaml.safe_load((work.root / "params.yaml").read_text())


def test_add_links_keeps_comments_and_routes_settings(work, download):
    write(work.root / "params.yaml", "# mine\nrate: 0.1  # tuned\ndatasets: {}\n")
    before = snapshot(download)
    settings = ["baseline.size=112", "split.folds=3", "split.protocol=k-fold", "class_sets=all"]
    output = add(work, "--from", download, "--set", *settings, "--set", "images={site}/{class}/*")
    assert "Found 18 samples" in output
    assert work.raw.resolve() == download and snapshot(download) == before
    assert (work.root / "params.yaml").read_text().startswith("# mine\nrate: 0.1  # tuned\n")
    assert read_params(work)["datasets"]["set"] == {
        "sources": [{"layout": "files", "images": "{site}/{class}/*"}],
        "class_sets": "all",
    }
    benchmark = read_params(work)["benchmarks"]["set"]
    assert benchmark["split"] == {"version": "v1", "protocol": "k-fold", "seed": 0, "folds": 3}
    assert benchmark["baseline"]["size"] == 112


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_add_unpacks_an_archive_and_looks_inside_its_only_folder(work, download, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "all", kind, download.parent, download.name)
    assert "Found 18 samples" in add(work, "--from", archive)
    assert (work.raw / "a/cat/0.png").read_bytes() == (download / "a/cat/0.png").read_bytes()


def test_an_archive_cannot_write_outside_its_folder(work, download, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "bad.zip", "w") as zipped,
        tarfile.open(tmp_path / "bad.tar", "w") as tarred,
    ):
        zipped.write(download / "a/cat/0.png", "../../../escaped.png")
        tarred.add(download / "a/cat/0.png", "../../../escaped.png")
    for name in ("bad.zip", "bad.tar"):
        add(work, "--from", tmp_path / name, status=2)
    assert not list(tmp_path.rglob("escaped.png"))


def test_several_folders_and_linked_folders_become_file_links(work, download, tmp_path):
    add(work, "--from", download / "a", download / "b")
    assert (work.raw / "b/cat/0.png").is_symlink() and not (work.raw / "b").is_symlink()
    (download / "c").rename(tmp_path / "elsewhere")
    (download / "c").symlink_to(tmp_path / "elsewhere")
    (download / "a/loop").symlink_to(download)
    assert "Found 18 samples" in add(work, "--from", download)
    assert "Found 18 samples" in work.command("stage", "convert", "set")


def test_adding_again_relinks_and_keeps_the_settings(work, download, tmp_path):
    add(work, "--from", download, "--set", "split.seed=7")
    before = read_params(work)
    work.command("add", "set", "--from", download.rename(tmp_path / "moved"))
    assert read_params(work) == before and work.raw.resolve() == tmp_path / "moved"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "split.sead=1"], "Did you mean 'seed'"),
        (["--set", "images={class}/*"], "found images such as 'a/cat/0.png'"),
        (["--set", "seed"], "expected KEY=VALUE"),
        (["--recipe", "pac"], "Did you mean 'pacs'"),
        (["--from", "nowhere"], "found nothing"),
        (["--from", ".."], "one inside the other"),
    ],
)
def test_a_refused_add_changes_nothing(work, download, arguments, message):
    before = snapshot(work.root)
    assert message in add(work, "--from", download, *arguments, status=2)
    assert snapshot(work.root) == before and not work.raw.exists()


def test_add_never_replaces_real_files_or_takes_a_name_that_a_shell_would_run(work, download):
    draw(work.raw, "mine.png")
    assert "Move them away" in add(work, "--from", download, status=2)
    assert (work.raw / "mine.png").exists()
    assert "small letters" in work.command("add", "a;b", "--from", download, status=2)


def test_init_adds_to_a_project_and_overwrites_nothing(work):
    write(work.root / "dvc.yaml", "stages:\n  # mine\n  plot:\n    cmd: echo\n")
    write(work.root / "params.yaml", "rate: 0.1\n")
    write(work.root / ".gitignore", "mine")
    work.command("init")
    pipeline = (work.root / "dvc.yaml").read_text()
    assert "# mine" in pipeline and {"plot", "evaluate"} <= set(yaml.safe_load(pipeline)["stages"])
    assert read_params(work)["rate"] == 0.1
    assert (work.root / ".gitignore").read_text().startswith("mine\n")
    before = snapshot(work.root)
    work.command("init")
    assert snapshot(work.root) == before


def test_init_refuses_to_take_over_a_stage(work):
    write(work.root / "dvc.yaml", "stages:\n  train:\n    cmd: python train.py\n")
    assert "stage name 'train'" in work.command("init", status=2)
    assert not (work.root / ".dvc").exists()


@pytest.mark.parametrize("name", recipe_files())
def test_every_recipe_is_valid(name):
    recipe = load_recipe(name)
    content = {"datasets": {name: recipe["dataset"]}}
    content["benchmarks"] = {name: {"dataset": name, **recipe["benchmark"]}}
    dataset = Params(REPOSITORY, content).dataset(name)
    assert Params(REPOSITORY, content).benchmark(name).split.version == "v1"
    if dataset.expect.domains:
        assert sum(dataset.expect.domains.values()) == dataset.expect.samples


def test_the_repository_is_a_project_like_any_other():
    assert (REPOSITORY / "dvc.yaml").read_text() == (TEMPLATES / "dvc.yaml").read_text()
    assert not (REPOSITORY / "data/raw/demo").readlink().is_absolute()
    assert sum(map(len, snapshot(DEMOS).values())) < 3_000_000


def test_the_stages_before_the_cache_never_import_torch(tmp_path):
    stages = ("convert", "manifest", "split", "check")
    modules = ", ".join(f"foldproof.project.stages.{stage}" for stage in stages)
    code = f"import sys, foldproof.project.setup.add, {modules}; print('torch' in sys.modules)"
    assert shell(tmp_path, sys.executable, "-c", code) == "False\n"
