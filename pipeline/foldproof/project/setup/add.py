"""`foldproof add`: link a download into the project, and write its recipe into params.yaml."""

import shutil
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.walk import RawFolder, walk
from foldproof.data.manifest.curated import CuratedFiles
from foldproof.data.manifest.labelling import enforce_class_sets, label_entries, read_sources
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.single_labels import require_single_labels
from foldproof.data.modalities import DEFAULT_MODALITY
from foldproof.data.recipes import curated_files, dataset_for, load_recipe
from foldproof.data.recipes.overrides import apply_overrides
from foldproof.project.legacy_class_order import has_text_order
from foldproof.project.outputs import require_free_outputs
from foldproof.project.params import Params, require_plain_name
from foldproof.project.paths import Project
from foldproof.project.setup import TEMPLATES, Yaml
from foldproof.project.setup.init import update_pipeline
from foldproof.project.setup.raw import mark_located, place_raw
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
    """Add a dataset and a benchmark, both called `name`, whose files are at `paths`.

    A recipe holds their settings, and `overrides` are the KEY=VALUE texts of `--set`. A name that
    params.yaml already has keeps its settings, so that a fresh clone can link its own download.
    """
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

    recipe_content: Yaml = {}
    if is_new:
        recipe_content = load_recipe(recipe or name)
        datasets[name] = deepcopy(recipe_content["dataset"])
        benchmarks[name] = recipe_content["benchmark"]
        benchmarks[name].insert(0, "dataset", name)
    apply_overrides(datasets[name], benchmarks.get(name, {}), overrides)
    params = Params(project.params, content)
    settings = params.dataset(name)
    if name in benchmarks and not is_new:
        # A new benchmark is validated below, once it has been fitted to the data.
        params.benchmark(name)

    # For each source that a download may lack, what to tell the user if it does.
    optional_sources = recipe_content.get("optional", {})
    curated = project.curated(name)
    sources: list[SourceContents] = []
    absent_sources: list[str] = []

    def read_download(folder: RawFolder) -> None:
        """Read the sources, and raise an `InputError` if `folder` lacks what the recipe needs."""
        nonlocal settings, sources, absent_sources
        if "alternatives" in recipe_content:
            datasets[name] = dataset_for(recipe_content, folder)
            apply_overrides(datasets[name], benchmarks[name], overrides)
            settings = params.dataset(name)
        sources, absent_sources = read_sources(settings, folder, curated, optional_sources)
        curated_files(recipe_content, folder)
        if is_new:
            _fit_benchmark_to_data(benchmarks[name], sources[0], overrides)
            params.benchmark(name)

    print(place_raw(paths or [project.raw(name)], project.raw(name), read_download))
    mark_located(project, name)
    raw = walk(project.raw(name))
    if absent_sources:
        datasets[name].insert(1, "left_out", absent_sources)
        settings = params.dataset(name)
        for source in absent_sources:
            print(f"note: found no {source}, as params.yaml now says. {optional_sources[source]}")
    _write_curated_files(curated, recipe_content, raw)
    if is_new or overrides:
        write_yaml(project.params, content)

    if is_new:
        print(f"Added {name} to {project.params}.")
    else:
        print(f"Kept the {'other settings' if overrides else 'settings'} of {name}.")
        if recipe:
            print(f"note: the recipe was not used, since {name} exists. It needs a new name.")
    try:
        sort_as_text = has_text_order(project, name)
        labels = label_entries(settings, sources, raw, CuratedFiles.find(curated), sort_as_text)
        print(describe_labels(labels))
        enforce_class_sets(labels, settings.class_sets, curated)
        require_single_labels(labels, settings)
        _print_split_notes(benchmarks.get(name, {}).get("split", {}), labels)
    except InputError as error:
        print(f"`dvc repro` will stop until this is settled: {error}")


def add_demos(project: Project) -> None:
    """Copy each demo dataset into the project, and add it with its recipe."""
    for recipe in sorted(DEMOS.glob("*.yaml")):
        name = recipe.stem
        raw = project.raw(name)
        if not raw.exists():
            shutil.copytree(DEMOS / name, raw)
            add_lines(project.root / ".gitignore", [f"!/data/raw/{name}"])
        add_dataset(project, name, [raw], recipe)


def _fit_benchmark_to_data(
    benchmark: Yaml, source: SourceContents, overrides: Sequence[str]
) -> None:
    """Choose a task and a model that suit the source, except where the user has set them.

    A general recipe assumes images, since it cannot know what a table or a folder holds.
    """
    suitable_tasks = tasks_for(source.annotation, source.modality)
    if source.modality == DEFAULT_MODALITY or not suitable_tasks:
        return
    overridden = {override.partition("=")[0] for override in overrides}
    if benchmark["task"] not in suitable_tasks and "task" not in overridden:
        benchmark["task"] = suitable_tasks[0]
        benchmark["scoring"] = {}
    baseline = benchmark["baseline"]
    if "baseline.model" not in overridden and "backbone" in baseline:
        model = TASKS[benchmark["task"]].default_model(source.modality)
        chosen = {key: value for key, value in baseline.items() if f"baseline.{key}" in overridden}
        benchmark["baseline"] = {"model": model, **chosen}


def _write_curated_files(folder: Path, recipe: Yaml, raw: RawFolder) -> None:
    """Write the curated folder's README and the recipe's files, where they do not exist yet."""
    files = {"README.md": read_text(TEMPLATES / "curated.md"), **curated_files(recipe, raw)}
    for file_name, text in files.items():
        if not (folder / file_name).exists():
            write_text(folder / file_name, text)


def _print_split_notes(split: Yaml, labels: LabelledSamples) -> None:
    """Say if the download's own test part goes unused, and which classes each named fold tests."""
    is_random = split.get("protocol") in ("holdout", "k-fold") and split.get("test") != "source"
    if is_random and (labels.samples.split == "test").any():
        print("note: its own test part is not used. `--set split.test=source` would use it.")
    folds = split.get("folds")
    if isinstance(folds, dict):
        for fold, classes in folds.items():
            print(f"  {fold} tests {format_list(as_list(classes), 10)}")
