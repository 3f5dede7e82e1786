"""The manual's own code, run as it is written."""

import json
import re
import shlex
import shutil
import sys

import nbformat
import pytest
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
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.rglob("*.md"))]


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def anchors(page):
    """Return the anchors that GitHub gives the page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    titles = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def without_scores(text):
    """Mask the scores, which differ between machines, and the spaces that align them."""
    return " ".join(re.sub(r"[-+]?\d\.\d{4}", "SCORE", text).split())


def metrics(root, *arguments):
    """Later lines only warn of the benchmarks that were not run."""
    return json.loads(shell(root, "dvc", "metrics", *arguments, "--json").splitlines()[0])


@pytest.fixture(scope="module")
def generated_pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    shell(REPOSITORY, sys.executable, "scripts/write_reference.py", "--out", folder)
    return {page.name: page.read_text() for page in folder.iterdir()}


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path, monkeypatch, preloaded):
    monkeypatch.setenv("FOLDPROOF_STORE", str(tmp_path / "store"))
    tutorial = DOCS / "tutorial.md"
    report_failures = """trap 'echo "exit $?: $BASH_COMMAND"' ERR\n"""
    output = shell(tmp_path, "bash", "-c", report_failures + "".join(code_blocks(tutorial, "sh")))

    failures = re.findall(r"^exit (\d+): (\S+ \S+)", output, re.MULTILINE)
    assert failures == [("1", "foldproof audit")] * 2, output
    for line in "".join(code_blocks(tutorial, "text")).splitlines():
        assert without_scores(line.removesuffix("...")) in without_scores(output)


def test_a_users_script_runs_as_a_stage_that_follows_the_split(tmp_path, preloaded):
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


def test_the_notebook_runs_on_the_demo(tmp_path, preloaded):
    shell(tmp_path, "foldproof", "init", "--demo")
    shell(tmp_path, "dvc", "repro", "evaluate@demo-few-shot")
    notebook = nbformat.read(DOCS / "notebook.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "test samples are leaked" in notebook.cells[3].outputs[0].data["text/html"]
    assert ") clear" in notebook.cells[6].outputs[0].text
    assert "paired difference in miou" in "".join(o.text for o in notebook.cells[-1].outputs)
    assert "failed" not in shell(tmp_path, "dvc", "plots", "show", "metrics/demo-few-shot/plots")
    shown = metrics(tmp_path, "show")[""]["data"]
    assert shown["metrics/demo-few-shot/results/notebook.json"]["data"]["headline"]["value"] > 0.7


def test_the_generated_reference_is_up_to_date(generated_pages):
    assert sorted(generated_pages) == ["commands.md", "findings.md", "params.md", "recipes.md"]
    for name, text in generated_pages.items():
        assert (DOCS / "reference" / name).read_text() == text, "Run scripts/write_reference.py."


def test_every_key_option_and_code_has_a_description(generated_pages):
    undescribed = []
    for name, text in generated_pages.items():
        for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
            header, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
            column = header.index("Description")
            undescribed += [f"{name}: {row[0]}" for row in rows if not row[column]]
    assert undescribed == []


def test_every_finding_recipe_error_code_and_variable_is_in_the_reference():
    package = REPOSITORY / "pipeline/foldproof"
    source = "".join(path.read_text() for path in package.rglob("*.py"))
    error_codes = set(re.findall(r" \[([a-z]+(?:-[a-z]+)+)\]", source)) - set(CODES)
    for page, names in (
        ("findings.md", CODES),
        ("recipes.md", recipe_files()),
        ("errors.md", error_codes),
        ("environment.md", re.findall(r"FOLDPROOF_[A-Z]+", source)),
    ):
        text = (DOCS / "reference" / page).read_text()
        assert [name for name in names if f"`{name}`" not in text] == []


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                assert anchor in anchors(target), (page, path)


def test_the_index_links_to_every_page():
    index = DOCS / "README.md"
    others = [page.relative_to(DOCS) for page in DOCS.rglob("*.md") if page != index]
    assert [page for page in others if f"]({page.as_posix()})" not in index.read_text()] == []


def test_every_command_in_the_manual_parses():
    for page in PAGES:
        script = "".join(code_blocks(page, "sh")).replace("\\\n", "")
        for line in re.findall(r"^foldproof ([^&\n]*)", script, re.MULTILINE):
            options = cli.build_parser().parse_args(shlex.split(line, comments=True))
            assert getattr(options, "recipe", None) in (None, *recipe_files()), line


def test_every_setting_in_the_manual_is_valid():
    for page in PAGES:
        for code in code_blocks(page, "yaml"):
            content = parse_yaml(code, page)
            if "split" in content:
                benchmark = {
                    "dataset": "set",
                    "task": "segmentation",
                    "baseline": {},
                    "scoring": {},
                }
                content = {"benchmarks": {"set": benchmark | content}}
            params = Params(page, content)
            assert all(map(params.dataset, content.get("datasets", ())))
            assert all(map(params.benchmark, content.get("benchmarks", ())))


def test_the_readmes_commands_run(work, tmp_path):
    download = tmp_path / "download"
    classes = ["dog", "elephant", "giraffe", "guitar", "horse", "house", "person"]
    draw(download / "PACS", *(paths := grid("ab", classes, range(3))))
    draw(work.root / "busi", *paths)
    shutil.copy(work.root / "busi" / paths[0], work.root / "busi" / paths[21])
    for part, listed in (("train", paths[:21]), ("test", paths[21:])):
        write(work.root / f"busi/{part}.txt", "\n".join(listed))
    guesses = (f"{path},dog" for path in paths[21:])
    write(work.root / "predictions.csv", "\n".join(["file,guess", *guesses]))
    text = (REPOSITORY / "README.md").read_text().replace("~/Downloads", str(download))
    audit, price, fix, add = (
        shlex.split(line, comments=True) for line in re.findall(r"^foldproof ([af].*)", text, re.M)
    )
    assert "1 of 21 test samples are leaked" in work.command(*audit, status=1)
    assert "Your accuracy, from `guess`" in work.command(*price, status=1)
    assert "Audit of the output: No leaks found" in work.command(*fix)
    assert "Added pacs" in work.command(*add)
