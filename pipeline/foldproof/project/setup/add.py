"""`foldproof add`: link a download into the project, and write its recipe into params.yaml."""

import shutil
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from foldproof.audit.terminal import print_reading
from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.walk import RawFolder, walk
from foldproof.data.manifest.curated import CuratedFiles
from foldproof.data.manifest.labelling import enforce_class_sets, label_entries, read_sources
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.single_labels import require_single_labels
from foldproof.data.modalities import DEFAULT_MODALITY, read_as
from foldproof.data.reading.described_sources import apply_options
from foldproof.data.reading.inventory import SPREADSHEET_SUFFIXES
from foldproof.data.reading.location import Location, absolute, locate
from foldproof.data.reading.options import ReadOptions
from foldproof.data.reading.reader import Reading, read_dataset
from foldproof.data.recipes import curated_files, dataset_for, load_recipe, recipe_files
from foldproof.data.recipes.overrides import apply_overrides, is_benchmark_key
from foldproof.project.legacy_class_order import has_text_order
from foldproof.project.outputs import require_free_outputs
from foldproof.project.params import Params, require_plain_name
from foldproof.project.paths import Project
from foldproof.project.setup import TEMPLATES, Yaml
from foldproof.project.setup.inferred import infer_recipe, require_decided, write_user_tables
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
    project: Project, name: str, paths: Sequence[Path] | None, options: ReadOptions
) -> None:
    """Add a dataset and a benchmark, both called `name`, whose files are at `paths`.

    Their settings come from a recipe, or else from the reader. A name that params.yaml already has
    keeps its settings, so that a fresh clone can link its own download.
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
    curated = project.curated(name)
    _require_no_other_tables(curated, options)

    paths = paths or [project.raw(name)]
    if is_new and not options.recipe and name not in recipe_files():
        sources = _add_as_read(project, name, paths, options, content)
    else:
        sources = _add_as_described(project, name, paths, options, content)
    mark_located(project, name)
    for file_name, table in _user_tables(options).items():
        table.copy(curated / file_name)
    is_changed = bool(replace(options, recipe=None).as_arguments())
    if is_new or is_changed:
        write_yaml(project.params, content)

    if is_new:
        print(f"Added {name} to {project.params}.")
    else:
        print(f"Kept the {'other settings' if is_changed else 'settings'} of {name}.")
        if options.recipe:
            print(f"note: the recipe was not used, since {name} exists. It needs a new name.")
    settings = Params(project.params, content).dataset(name)
    try:
        raw, sort_as_text = walk(project.raw(name)), has_text_order(project, name)
        sources = sources or read_sources(settings, raw, curated)[0]
        labels = label_entries(settings, sources, raw, CuratedFiles.find(curated), sort_as_text)
        print(describe_labels(labels))
        enforce_class_sets(labels, settings.class_sets, curated)
        require_single_labels(labels, settings)
        _print_split_notes(benchmarks.get(name, {}).get("split", {}), labels)
        for field in labels.found("unknown"):
            print(
                f"note: `{field.name}` may be an id, as {field.reason}. Say which with "
                f"`foldproof add {name} --group {field.name}` or `--not-group {field.name}`."
            )
    except InputError as error:
        print(f"`dvc repro` will stop until this is settled: {error}")


def _add_as_read(
    project: Project, name: str, paths: Sequence[Path], options: ReadOptions, content: Yaml
) -> list[SourceContents]:
    """Place the download, and put the reader's view of it into `content`, that of params.yaml."""
    benchmark_overrides = [text for text in options.overrides if is_benchmark_key(text)]
    options = replace(
        options,
        parts={
            part: [_as_placed(path, paths) for path in own] for part, own in options.parts.items()
        },
        overrides=[text for text in options.overrides if text not in benchmark_overrides],
    )
    readings: list[Reading] = []
    with TemporaryDirectory() as scratch:

        def read_download(folder: RawFolder) -> None:
            reading = read_dataset(Location(folder), options, Path(scratch), with_masks=True)
            require_decided(reading)
            readings.append(reading)
            recipe = infer_recipe(reading)
            content["datasets"][name] = recipe["dataset"]
            benchmark = content["benchmarks"][name] = recipe["benchmark"]
            benchmark.insert(0, "dataset", name)
            apply_overrides({}, benchmark, benchmark_overrides)
            info = reading.labels.info
            _fit_benchmark_to_data(benchmark, info.annotation, info.modality, benchmark_overrides)
            Params(project.params, content).benchmark(name)

        placed = place_raw(_with_named_files(paths, options), project.raw(name), read_download)
        print_reading(readings[-1])
        print(placed)
        write_user_tables(readings[-1], Path(scratch), project.curated(name))
    _write_curated_files(project.curated(name), {}, readings[-1].raw)
    return []


def _as_placed(location: Path, paths: Sequence[Path]) -> Path:
    """Return a part's folder or list as it lies below the resolved folder that is being added."""
    folder = absolute(paths[0])
    if location.is_relative_to(folder):
        return folder.resolve() / location.relative_to(folder)
    if location.is_dir():
        raise InputError(
            f"Expected the folder of each part inside {paths[0]}, found {location} outside it. "
            "Give --from a folder that holds them all."
        )
    return location


def _with_named_files(paths: Sequence[Path], options: ReadOptions) -> Sequence[Path]:
    """Return `paths`, or for a table that names the files beside it, its folder."""
    if len(paths) > 1 or not paths[0].name.lower().endswith(SPREADSHEET_SUFFIXES):
        return paths
    with TemporaryDirectory() as scratch:
        reading = read_dataset(locate(paths[0], options), options, Path(scratch))
    return [absolute(paths[0]).parent] if reading.inventory.modality else paths


def _add_as_described(
    project: Project, name: str, paths: Sequence[Path], options: ReadOptions, content: Yaml
) -> list[SourceContents]:
    """Place the download, as a recipe or the existing entry of `content` describes it."""
    if options.parts:
        raise InputError(
            "--train, --val and --test: expected a new name and no recipe, found that "
            f"{name} has its own settings. Use `split.protocol: lists`, or add it under a new name."
        )
    datasets, benchmarks = content["datasets"], content["benchmarks"]
    is_new = name not in datasets
    recipe: Yaml = {}
    if is_new:
        recipe = load_recipe(options.recipe or name)
        datasets[name] = deepcopy(recipe["dataset"])
        benchmarks[name] = recipe["benchmark"]
        benchmarks[name].insert(0, "dataset", name)
    overrides = [*options.overrides, *([f"images={options.images}"] if options.images else [])]
    apply_overrides(datasets[name], benchmarks.get(name, {}), overrides)
    params = Params(project.params, content)
    params.dataset(name)
    if name in benchmarks and not is_new:
        # A new benchmark is validated below, once it has been fitted to the data.
        params.benchmark(name)

    # For each source that a download may lack, what to tell the user if it does.
    optional_sources = recipe.get("optional", {})
    curated = project.curated(name)
    sources: list[SourceContents] = []
    absent_sources: list[str] = []

    def read_download(folder: RawFolder) -> None:
        """Read the sources, and raise an `InputError` if `folder` lacks what the recipe needs."""
        nonlocal sources, absent_sources
        if "alternatives" in recipe:
            datasets[name] = dataset_for(recipe, folder)
            apply_overrides(datasets[name], benchmarks[name], overrides)
        if options.corrects_fields:
            apply_options(datasets[name], folder, options, curated, optional_sources)
        settings = params.dataset(name)
        sources, absent_sources = read_sources(settings, folder, curated, optional_sources)
        curated_files(recipe, folder)
        if is_new:
            first = sources[0]
            _fit_benchmark_to_data(benchmarks[name], first.annotation, first.modality, overrides)
            params.benchmark(name)

    print(place_raw(paths, project.raw(name), read_download))
    if absent_sources:
        datasets[name].insert(1, "left_out", absent_sources)
        for source in absent_sources:
            print(f"note: found no {source}, as params.yaml now says. {optional_sources[source]}")
    _write_curated_files(curated, recipe, walk(project.raw(name)))
    return sources


def _user_tables(options: ReadOptions) -> dict[str, Path]:
    """Return the files of --groups and --pairs, by their names in the curated folder."""
    tables = {"groups.csv": options.groups, "pairs.csv": options.pairs}
    return {name: path for name, path in tables.items() if path}


def _require_no_other_tables(curated: Path, options: ReadOptions) -> None:
    for name, table in _user_tables(options).items():
        table.stat()
        if (curated / name).exists():
            raise InputError(
                f"{curated / name}: expected nothing there, found a table that {table} would "
                "replace. Edit that one, or remove it first."
            )


def add_demos(project: Project) -> None:
    """Copy each demo dataset into the project, and add it with its recipe."""
    for recipe in sorted(DEMOS.glob("*.yaml")):
        name = recipe.stem
        raw = project.raw(name)
        if not raw.exists():
            shutil.copytree(DEMOS / name, raw)
            add_lines(project.root / ".gitignore", [f"!/data/raw/{name}"])
        add_dataset(project, name, [raw], ReadOptions(recipe=str(recipe)))


def _fit_benchmark_to_data(
    benchmark: Yaml, annotation: str, modality: str, overrides: Sequence[str]
) -> None:
    """Choose a task and a model that suit the source, except where the user has set them.

    A general recipe assumes images, since it cannot know what a table or a folder holds.
    """
    suitable_tasks = tasks_for(annotation, modality)
    if read_as(modality) == DEFAULT_MODALITY or not suitable_tasks:
        return
    overridden = {override.partition("=")[0] for override in overrides}
    if benchmark["task"] not in suitable_tasks and "task" not in overridden:
        benchmark["task"] = suitable_tasks[0]
        benchmark["scoring"] = {}
    baseline = benchmark["baseline"]
    if "baseline.model" not in overridden and "backbone" in baseline:
        model = TASKS[benchmark["task"]].default_model(modality)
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
