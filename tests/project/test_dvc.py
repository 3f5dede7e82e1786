"""The pipeline as users run it: through DVC, in a git repository."""

import json
import re
import shutil

import pytest

from helpers import REPOSITORY, TINY, draw, grid, shell, snapshot


def edit_params(root, old, new):
    text = (root / "params.yaml").read_text()
    assert old in text
    (root / "params.yaml").write_text(text.replace(old, new))


def commit(root):
    shell(root, "git", "add", "-A")
    shell(root, "git", "commit", "-m", "run")


def stages_run(output):
    """Return the names of the stages that `dvc repro` says it ran."""
    return re.findall(r"Running stage '(\w+)@", output)


def new_project(folder, *options, baseline=TINY):
    """Create a project in `folder`, run its pipeline and commit it. Return its root."""
    draw(folder / "download", *grid())
    shell(folder, "foldproof", "init", "project", *options)
    root = folder / "project"
    settings = [f"baseline.{key}={value}" for key, value in baseline.items()]
    add = ["add", "set", "--recipe", "domain-folders", "--from", "../download", "--set", *settings]
    shell(root, "foldproof", *add)
    shell(root, "dvc", "repro")
    commit(root)
    return root


@pytest.fixture(scope="module")
def finished(tmp_path_factory, preloaded_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", preloaded_path)
        return new_project(tmp_path_factory.mktemp("dvc"))


@pytest.fixture
def root(finished, tmp_path):
    """Copy the finished project, so that a test may change it."""
    return shutil.copytree(finished, tmp_path / "project", symlinks=True)


def test_a_forced_run_gives_the_same_bytes(root):
    # Nothing is preloaded here, so each stage has a new interpreter and a new seed for its hashes.
    shutil.rmtree(root / ".foldproof")
    assert len(stages_run(shell(root, "dvc", "repro", "-f"))) == 8
    assert shell(root, "git", "status", "--short") == ""
    assert stages_run(shell(root, "dvc", "repro")) == []


def test_a_new_seed_needs_a_new_version_and_shows_in_metrics_diff(root, preloaded):
    first = snapshot(root / "data/splits", root / "metrics")
    edit_params(root, "seed: 0", "seed: 1")
    assert "split.seed was 0, and is now 1" in shell(root, "dvc", "repro", status=1)
    assert snapshot(root / "data/splits", root / "metrics") == first

    edit_params(root, "version: v1", "version: v2")
    shell(root, "dvc", "repro")
    diff = json.loads(shell(root, "dvc", "metrics", "diff", "--json", "--all"))["metrics/set.json"]
    assert diff["split.version"] == {"old": "v1", "new": "v2"}
    assert diff["split.fingerprint"]["old"] != diff["split.fingerprint"]["new"]
    assert "diff" in diff["headline.value"]

    shell(root, "git", "checkout", "params.yaml")
    shell(root, "dvc", "repro")
    assert snapshot(root / "data/splits", root / "metrics").items() > first.items()


def test_a_baseline_parameter_reruns_nothing_before_the_cache(root, preloaded):
    edit_params(root, "steps: 20", "steps: 21")
    assert stages_run(shell(root, "dvc", "repro")) == ["cache", "train", "evaluate"]


def test_a_draft_can_be_swept(root, preloaded):
    for seed in (1, 2):
        changes = ["split.version=draft", f"split.seed={seed}", "baseline.model=none"]
        options = [part for change in changes for part in ("-S", f"benchmarks.set.{change}")]
        # The first runs in a temporary folder, which lacks the raw data.
        place = ["--temp"] if seed == 1 else []
        shell(root, "dvc", "exp", "run", *place, "--name", f"seed{seed}", *options)
    diff = json.loads(shell(root, "dvc", "metrics", "diff", "seed1", "seed2", "--json", "--all"))
    assert diff["metrics/set.json"]["split.version"] == {"old": "draft", "new": "draft"}
    assert len(set(diff["metrics/set.json"]["split.fingerprint"].values())) == 2


def test_compare_and_trace_read_what_dvc_and_git_hold(root, preloaded):
    edit_params(root, "steps: 20", "steps: 2")
    assert "is stale" in shell(root, "foldproof", "trace", "set", status=1)
    shell(root, "dvc", "repro")
    shell(root, "foldproof", "trace", "set")
    assert "baseline.steps was 20, and is now 2" in shell(root, "foldproof", "compare", "set")


def test_confusion_matrices_are_plots(root):
    plots = json.loads(shell(root, "dvc", "plots", "show", "--json"))["data"]
    [plot] = plots["metrics/set/plots/confusion-a.csv"]
    assert plot["type"] == "vega" and len(plot["content"]["data"]["values"]) == 20


def assert_clone_is_complete(root, download):
    """Push, clone and pull, and assert that the clone has every output and nothing to run."""
    shell(root, "dvc", "remote", "add", "-d", "shelf", str(root.parent / "remote"))
    commit(root)
    shell(root, "dvc", "push")
    shell(root.parent, "git", "clone", "project", "clone")
    clone = root.parent / "clone"
    shell(clone, "foldproof", "add", "set", "--from", str(download))
    shell(clone, "dvc", "pull")
    for folder in ("data/models", "data/caches", "data/splits", "data/manifests"):
        assert list(snapshot(clone / folder).values()) == list(snapshot(root / folder).values())
    assert stages_run(shell(clone, "dvc", "repro")) == []
    assert shell(clone, "git", "status", "--short") == ""


def test_push_and_pull_round_trip(root, finished, preloaded):
    assert_clone_is_complete(root, finished.parent / "download")


def test_a_private_project_keeps_sample_ids_out_of_git(tmp_path, preloaded):
    root = new_project(tmp_path, "--private", baseline={"model": "none"})
    shell(root, "git", "grep", "a/cat/0.png", status=1)
    assert_clone_is_complete(root, tmp_path / "download")


def split_fingerprints(root):
    paths = root.glob("data/splits/*/v1.json")
    return {path.parent.name: json.loads(path.read_text())["fingerprint"] for path in paths}


def test_the_demo_catches_its_faults_and_matches_the_committed_files(work):
    output = work.command("init", "--demo")
    for name in ("demo", "demo-masks", "demo-few-shot"):
        for stage in ("convert", "manifest", "split", "check"):
            output += work.command("stage", stage, name)
    assert "14 runs of consecutive frames" in output and "[mask-size-mismatch]" in output
    assert "Triangle -> triangle" in output
    assert "neon/star/24.png = paint/star/07.png" in output
    assert "[broken-file] 1 file that cannot be read: ink/circle/24.png" in output
    samples = "data/manifests/demo/samples.csv"
    assert (work.root / samples).read_bytes() == (REPOSITORY / samples).read_bytes()
    fingerprints = split_fingerprints(work.root)
    assert fingerprints == split_fingerprints(REPOSITORY) and len(fingerprints) == 3
