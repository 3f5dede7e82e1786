"""The manual's own code, run as it is written."""

import json
import re
import shlex
from pathlib import Path

import nbformat
import torch
from nbclient import NotebookClient

import foldproof
from foldproof.cli import main as cli
from foldproof.data.recipes import recipe_files
from foldproof.project.params import Params
from foldproof.splits.checks.findings import CODES
from foldproof.utils.yaml_files import parse_yaml
from helpers import REPOSITORY, draw, grid, in_manual, shell, write

DOCS = REPOSITORY / "docs"


def metrics(root, *arguments):
    """Later lines only warn of the benchmarks that were not run."""
    return json.loads(shell(root, "dvc", "metrics", *arguments, "--json").splitlines()[0])


def test_a_users_script_runs_as_a_stage_that_follows_the_split(tmp_path):
    draw(tmp_path / "download", *grid())
    shell(tmp_path, "foldproof", "init", "--private", root := tmp_path / "project")
    options = [
        "--recipe",
        "domain-folders",
        "--from",
        "../download",
        "--set",
        "baseline.model=none",
    ]
    shell(root, "foldproof", "add", "demo", *options)
    write(root / "train.py", in_manual("# train.py"))
    write(root / "dvc.yaml", (root / "dvc.yaml").read_text() + in_manual("  mine:"))
    shell(root, "dvc", "repro", "mine")
    shell(root, "git", "add", "-A")
    shell(root, "git", "commit", "-m", "v1")
    shell(root, "git", "grep", "a/cat/0.png", status=1)

    params = (root / "params.yaml").read_text()
    write(root / "params.yaml", params.replace("seed: 0", "seed: 1").replace("v1", "v2"))
    shell(root, "dvc", "repro", "mine")
    diff = metrics(root, "diff", "--all")
    mine = diff["metrics/demo/results/mine.json"]
    assert mine["split.version"] == {"old": "v1", "new": "v2"}
    assert mine["headline.value"]["new"] > 0.9 and mine["result.status"]["new"] == "verified"


class Algorithm(torch.nn.Module):
    """With the constructor and the two methods of DomainBed's."""

    def __init__(self, input_shape, num_classes, num_domains, hparams):
        super().__init__()
        self.layer, self.domains = torch.nn.Linear(input_shape[0], num_classes), num_domains
        self.optimizer = torch.optim.Adam(self.parameters(), hparams["lr"])

    def update(self, minibatches, unlabeled=None):
        assert [len(x) for x, _ in minibatches] == [4] * self.domains == [4, 4]
        self.optimizer.zero_grad()
        sum(
            torch.nn.functional.cross_entropy(self.predict(x), y) for x, y in minibatches
        ).backward()
        self.optimizer.step()

    def predict(self, x):
        return self.layer(x.mean((2, 3)))


def test_domainbeds_algorithms_can_be_fed_from_the_folds(work):
    draw(work.raw, *grid())
    work.run("check")
    exec(in_manual("# feed.py"), names := {})
    benchmark, hparams = foldproof.load("set"), {"batch_size": 4, "lr": 0.2}
    runs = (names["run"](Algorithm, fold, hparams, 20, 16) for fold in benchmark.folds)
    assert benchmark.score(runs)["headline"]["value"] > 0.9


def test_the_notebook_runs_on_the_demo(tmp_path):
    shell(tmp_path, "foldproof", "init", "--demo")
    shell(tmp_path, "dvc", "repro", "evaluate@demo-few-shot")
    notebook = nbformat.read(DOCS / "notebook.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "paired difference in miou" in "".join(o.text for o in notebook.cells[-1].outputs)
    assert "failed" not in shell(tmp_path, "dvc", "plots", "show", "metrics/demo-few-shot/plots")
    shown = metrics(tmp_path, "show")[""]["data"]
    assert shown["metrics/demo-few-shot/results/notebook.json"]["data"]["headline"]["value"] > 0.7


def test_every_finding_and_recipe_is_documented_and_every_link_leads_somewhere():
    for page, names in (("leaks.md", CODES), ("datasets.md", recipe_files())):
        assert [name for name in names if f"`{name}`" not in (DOCS / page).read_text()] == []
    for page in (REPOSITORY / "README.md", *DOCS.glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert Path(target).exists(), (page, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles
                ]


def test_every_command_in_the_manual_parses_and_every_setting_is_valid():
    for page in (REPOSITORY / "README.md", *DOCS.glob("*.md")):
        for kind, code in re.findall(r"```(sh|yaml)\n(.*?)```", page.read_text(), re.DOTALL):
            if kind == "yaml" and code.startswith("datasets:"):
                params = Params(page, parse_yaml(code, page))
                assert all(map(params.dataset, params.content["datasets"]))
                assert all(map(params.benchmark, params.content.get("benchmarks", ())))
            for line in re.findall(r"^foldproof ([^&\n]*)", code.replace("\\\n", ""), re.MULTILINE):
                if "[--" not in line:
                    options = cli.build_parser().parse_args(shlex.split(line, comments=True))
                    assert getattr(options, "recipe", None) in (None, *recipe_files()), line


def test_the_readmes_commands_run(work, tmp_path):
    download = tmp_path / "download"
    classes = ["dog", "elephant", "giraffe", "guitar", "horse", "house", "person"]
    draw(download / "PACS", *(paths := grid("ab", classes, range(3))))
    for part, own in (("train", paths[:21]), ("test", paths[21:])):
        write(work.root / f"{part}.txt", "\n".join(own))
    text = (REPOSITORY / "README.md").read_text().replace("~/Downloads", str(download))
    text = text.replace("~/data", str(download / "PACS"))
    commands = [
        shlex.split(line, comments=True) for line in re.findall(r"^foldproof (a.*)", text, re.M)
    ]
    assert [each[0] for each in commands] == ["add", "audit"]
    assert "Added pacs" in work.command(*commands[0])
    assert "No leaks found" in work.command(*commands[1])
