"""Write a result's metrics, tables, plots, report and provenance, and summarise it as text."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof import __version__
from foldproof.metrics.summary import rounded
from foldproof.project.benchmark import Benchmark
from foldproof.project.outputs import result_output
from foldproof.project.paths import metrics_file
from foldproof.splits.checks.leaks import not_checked
from foldproof.splits.model import EXTERNAL, Split
from foldproof.tasks.base import Task, TaskResult
from foldproof.utils.csv_files import write_csv
from foldproof.utils.files import write_json, write_text
from foldproof.utils.hashing import hash_file, hash_folder, hash_value

_ONE_WAY_TRANSFER = "with two domains, each score measures one-way transfer, not generalisation"
_EPISODE_PARAMETERS = (
    "ways",
    "sampler",
    "novel_pixels",
    "absent_queries",
    "min_support_share",
    "min_pixels",
)
# The summary lists the scores of folds, or of domains, only if there are at most this many.
_MAX_LISTED_SCORES = 12


def describe_protocol(benchmark: Benchmark) -> dict[str, Any]:
    """Return the header of a metrics file: the `split` and `scoring` that give a score meaning."""
    split = benchmark.split
    manifest = benchmark.manifest
    folds = split.folds.values()
    mean_counts = pd.DataFrame(fold.counts for fold in folds).mean()
    description = {
        "version": split.version,
        "protocol": benchmark.settings.split.protocol,
        "fingerprint": split.fingerprint,
        "allowed_leaks": ";".join(benchmark.require_passed_check()),
        "not_checked": ";".join(not_checked(manifest)),
        "complete": not manifest.info.shortfalls,
        "samples_per_fold": {part: round(mean_counts[part]) for part in ("train", "val", "test")},
    }
    if external := {name for fold in folds for name in fold.held_out.get(EXTERNAL, ())}:
        description["external"] = ";".join(sorted(external))
    if manifest.annotation.labels_pixels:
        training_ids = [id_ for fold in folds for id_ in fold.train]
        description["annotations"] = ";".join(sorted(set(manifest.by_id.source[training_ids])))
    crosses_domains = any(fold.held_out or fold.role for fold in folds)
    if crosses_domains and benchmark.domains[manifest.members.index].nunique() == 2:
        description["transfer"] = _ONE_WAY_TRANSFER
    if split.has_episodes:
        description["episodes"] = _describe_episodes(split)

    scoring = benchmark.settings.scoring.model_dump()
    fingerprint = hash_value([split.fingerprint, benchmark.settings.task, scoring])
    return {"split": description, "scoring": {**scoring, "fingerprint": fingerprint}}


def _describe_episodes(split: Split) -> dict[str, Any]:
    plans = [fold.episodes for fold in split.folds.values() if fold.episodes]
    return {
        "per_fold_and_seed": split.parameters["episodes"],
        "seeds": split.parameters["episode_seeds"],
        "shots": ";".join(map(str, plans[0].shots["test"])),
        **{name: split.parameters[name] for name in _EPISODE_PARAMETERS},
        "omitted_classes": ";".join(name for plan in plans for name in plan.omitted["test"]),
    }


def write_result(
    benchmark: Benchmark,
    folder: Path,
    header: Mapping[str, Any],
    result: TaskResult,
    origin: Mapping[str, Any],
) -> dict[str, Any]:
    """Write a result's files into `folder` and its metrics beside it, and return the metrics.

    `header` starts the metrics. `origin` says what was scored, and goes into provenance.json.
    """
    with result_output(folder) as new_folder:
        write_csv(new_folder / "scores.csv", result.rows)
        _write_tables_or_plots(new_folder / "tables", result.tables)
        _write_tables_or_plots(new_folder / "plots", result.plots)
        metrics = rounded({**header, **result.metrics})
        write_json(metrics_file(new_folder), metrics)
        write_json(new_folder / "provenance.json", _provenance(benchmark, new_folder, origin))
        benchmark.write_report(new_folder / "report.html", result, header)
        return metrics


def _write_tables_or_plots(folder: Path, contents: Mapping[str, pd.DataFrame | str]) -> None:
    """Write each DataFrame as a CSV file, and each text as an SVG file."""
    folder.mkdir()
    for name, content in contents.items():
        if isinstance(content, str):
            write_text(folder / f"{name}.svg", content)
        else:
            write_csv(folder / f"{name}.csv", content)
    if not contents:
        # git keeps no empty folder, and DVC would take it for a lost output.
        (folder / ".gitkeep").touch()


def _provenance(benchmark: Benchmark, folder: Path, origin: Mapping[str, Any]) -> dict[str, Any]:
    """Return the hashes of the result in `folder`, and of everything that it was made from."""
    manifest_file = benchmark.project.manifest(benchmark.settings.dataset) / "manifest.json"
    return {
        "foldproof": __version__,
        "metrics": hash_file(metrics_file(folder)),
        "scores": hash_file(folder / "scores.csv"),
        "tables": hash_folder(folder / "tables"),
        "plots": hash_folder(folder / "plots"),
        "files": sorted(file.relative_to(folder).as_posix() for file in folder.glob("*/*")),
        **origin,
        "dataset": benchmark.settings.dataset,
        "task": benchmark.settings.task,
        "split": {"version": benchmark.split.version, "fingerprint": benchmark.split.fingerprint},
        "findings": hash_file(benchmark.project.findings(benchmark.name)),
        "manifest": hash_file(manifest_file),
    }


def format_summary(task: Task, metrics: Mapping[str, Any]) -> str:
    """Return the text that the terminal shows for a result: its headline, and indented details."""
    if "headline" not in metrics:
        return (
            "No baseline is set: the metrics describe the split alone; `score` takes your model's."
        )
    headline = metrics["headline"]
    if headline["ci_low"] is None:
        interval = "too few groups for an interval"
    else:
        interval = f"95% interval {headline['ci_low']:.4f} to {headline['ci_high']:.4f}"
    part = "Validation" if metrics.get("result", {}).get("part") == "val" else "Test"
    first_line = f"{part} {headline['metric']} {headline['value']:.4f} ({interval})"
    details = [*_breakdown_lines(metrics), *task.describe(metrics), *_note_lines(metrics)]
    return "\n  ".join([first_line, *details])


def _breakdown_lines(metrics: Mapping[str, Any]) -> list[str]:
    """Return a line of the folds' scores and one of the domains', or one if they are the same."""
    metric = metrics["headline"]["metric"]
    external = metrics["split"].get("external", "").split(";")
    lines = []
    for section in ("folds", "domains"):
        entries = []
        for name, scores in metrics.get(section, {}).items():
            if metric in scores:
                label = f"{name} (external)" if name in external else name
                entries.append(f"{label} {scores[metric]:.4f}")
        line = "  ".join(entries)
        if 1 < len(entries) <= _MAX_LISTED_SCORES and line not in lines:
            lines.append(line)
    return lines


def _note_lines(metrics: Mapping[str, Any]) -> Iterator[str]:
    """Yield what a reader must know about the headline: how it was averaged, and its caveats."""
    headline = metrics["headline"]
    split = metrics["split"]
    result = metrics.get("result", {})
    if headline.get("draw_deviation") is not None:
        yield (
            f"the mean of {headline['draws']} draws, from {headline['draw_low']:.4f} to "
            f"{headline['draw_high']:.4f}; standard deviation {headline['draw_deviation']:.4f}"
        )
    if "forgetting" in headline:
        yield f"after the last step; forgetting {headline['forgetting']:.4f}"
    if "transfer" in split:
        yield split["transfer"]
    if split["allowed_leaks"]:
        yield f"made on a split that leaks: {split['allowed_leaks']}"
    if "standard_error" in headline:
        n_seeds = result.get("seeds", "several")
        yield f"the mean of {n_seeds} seeds, standard error {headline['standard_error']:.4f}"
    if result.get("status") == "unverified":
        yield "unverified: nothing shows which split the model was trained on"
    if not split["complete"]:
        yield "made on an incomplete dataset: not comparable with published figures"
