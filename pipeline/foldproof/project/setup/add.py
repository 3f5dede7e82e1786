"""`foldproof add`: a download and a recipe become entries in params.yaml."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.walk import RawFolder, walk
from foldproof.data.manifest.curated import Curated
from foldproof.data.manifest.labelling import enforce_class_sets, label_entries, read_sources
from foldproof.data.manifest.single_labels import require_single_labels
from foldproof.data.modalities import DEFAULT_MODALITY
from foldproof.data.recipes import curated_files, load_recipe
from foldproof.data.recipes.overrides import apply_overrides
from foldproof.project.outputs import require_free_outputs
from foldproof.project.params import Params, require_plain_name
from foldproof.project.paths import Project
from foldproof.project.setup import TEMPLATES
from foldproof.project.setup.init import update_pipeline
from foldproof.project.setup.raw import place_raw
from foldproof.project.stored_order import has_text_order
from foldproof.reports.summary import describe_labels
from foldproof.tasks import TASKS, tasks_for
from foldproof.utils.errors import InputError
from foldproof.utils.files import add_lines, read_text, write_text
from foldproof.utils.settings import as_list
from foldproof.utils.text import format_list
from foldproof.utils.yaml_files import read_yaml, write_yaml

DEMOS = Path(__file__).parent / "demos"


def add_dataset(
    project: Project,
    name: str,
    paths: Sequence[Path] | None,
    recipe: str | Path | None = None,
    overrides: Sequence[str] = (),
) -> None:
    """A name that params.yaml has keeps its settings, so a fresh clone can link its own copy."""
    require_plain_name(name)
    content = read_yaml(project.params)
    datasets = content["datasets"] = content.get("datasets") or {}
    benchmarks = content["benchmarks"] = content.get("benchmarks") or {}
    is_new = name not in datasets
    if is_new and name in benchmarks:
        raise InputError(f"{project.params}: '{name}' already names a benchmark. Choose another.")
    if is_new:
        require_free_outputs(project, name)
    if update_pipeline(project):
        print("Updated dvc.yaml, so that DVC deletes nothing before a stage runs.")
    chosen = load_recipe(recipe or name) if is_new else {}
    if is_new:
        datasets[name], benchmarks[name] = chosen["dataset"], chosen["benchmark"]
        benchmarks[name].insert(0, "dataset", name)
    apply_overrides(datasets[name], benchmarks.get(name, {}), overrides)
    params = Params(project.params, content)
    settings, curated = params.dataset(name), project.curated(name)
    if name in benchmarks and not is_new:
        params.benchmark(name)

    optional = chosen.get("optional", {})

    readings = []

    def read(raw: RawFolder) -> None:
        """Stops unless `raw` has all that the recipe cannot do without."""
        readings.append(read_sources(settings, raw, curated, optional))
        curated_files(chosen, raw)
        if is_new:
            _fit_to_data(benchmarks[name], readings[-1][0][0], overrides)
            params.benchmark(name)

    print(place_raw(paths or [project.raw(name)], project.raw(name), read))
    raw, (found, absent) = walk(project.raw(name)), readings[-1]
    if absent:
        datasets[name].insert(1, "left_out", absent)
        settings = params.dataset(name)
        for source in absent:
            print(f"note: found no {source}, as params.yaml now says. {optional[source]}")
    files = {"README.md": read_text(TEMPLATES / "curated.md"), **curated_files(chosen, raw)}
    for file_name, text in files.items():
        if not (curated / file_name).exists():
            write_text(curated / file_name, text)
    if is_new or overrides:
        write_yaml(project.params, content)
    kept = f"Kept the {'other ' * bool(overrides)}settings of {name}."
    print(f"Added {name} to {project.params}." if is_new else kept)
    if recipe and not is_new:
        print(f"note: the recipe was not used, since {name} exists. It needs a new name.")
    try:
        labels = label_entries(
            settings, found, raw, Curated.inside(curated), has_text_order(project, name)
        )
        print(describe_labels(labels))
        enforce_class_sets(labels, settings.class_sets, curated)
        require_single_labels(labels, settings)
        split = benchmarks.get(name, {}).get("split", {})
        is_drawn = split.get("protocol") in ("holdout", "k-fold") and split.get("test") != "source"
        if is_drawn and (labels.samples.split == "test").any():
            print("note: its own test part is not used. `--set split.test=source` would use it.")
        folds = split.get("folds")
        for fold, classes in folds.items() if isinstance(folds, dict) else ():
            print(f"  {fold} tests {format_list(as_list(classes), 10)}")
    except InputError as error:
        print(f"`dvc repro` will stop until this is settled: {error}")


def _fit_to_data(benchmark: Any, found: SourceContents, overrides: Sequence[str]) -> None:
    """A general recipe cannot know what a table or a folder holds, or so which model reads it."""
    given = {text.partition("=")[0] for text in overrides}
    task, able = benchmark["task"], tasks_for(found.annotation, found.modality)
    if found.modality == DEFAULT_MODALITY or not able:
        return
    if task not in able and "task" not in given:
        benchmark["task"], benchmark["scoring"] = (task := able[0]), {}
    baseline = benchmark["baseline"]
    if "baseline.model" not in given and "backbone" in baseline:
        own = {key: value for key, value in baseline.items() if f"baseline.{key}" in given}
        benchmark["baseline"] = {"model": TASKS[task].default_model(found.modality), **own}


def add_demos(project: Project) -> None:
    for recipe in sorted(DEMOS.glob("*.yaml")):
        raw = project.raw(recipe.stem)
        if not raw.exists():
            shutil.copytree(recipe.with_suffix(""), raw)
            add_lines(project.root / ".gitignore", [f"!/data/raw/{recipe.stem}"])
        add_dataset(project, recipe.stem, [raw], recipe)
