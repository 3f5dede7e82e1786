"""A result's files: metrics, tables, plots, a report, and the hashes that they trace to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof import __version__
from foldproof.metrics.summary import rounded
from foldproof.project.benchmark import Benchmark
from foldproof.project.outputs import result_output
from foldproof.project.paths import metrics_of
from foldproof.splits.checks.leaks import not_checked
from foldproof.splits.model import EXTERNAL, Split
from foldproof.tasks.base import Task, TaskResult
from foldproof.utils.csv_files import write_csv
from foldproof.utils.files import write_json, write_text
from foldproof.utils.hashing import hash_file, hash_folder, hash_value

ONE_WAY = "with two domains, each score measures one-way transfer, not generalisation"
_MOST_FOLDS = 12


def describe_protocol(benchmark: Benchmark) -> dict[str, Any]:
    """The start of every metrics file: all that the number means nothing without."""
    split, scoring = benchmark.split, benchmark.settings.scoring.model_dump()
    counts = pd.DataFrame(fold.counts for fold in split.folds.values()).mean()
    about = {
        "version": split.version,
        "protocol": benchmark.settings.split.protocol,
        "fingerprint": split.fingerprint,
        "allowed_leaks": ";".join(benchmark.allowed_leaks()),
        "not_checked": ";".join(not_checked(benchmark.manifest)),
        "complete": not benchmark.manifest.info.shortfalls,
        "samples_per_fold": {part: round(counts[part]) for part in ("train", "val", "test")},
    }
    external = {name for fold in split.folds.values() for name in fold.held_out.get(EXTERNAL, ())}
    if external:
        about["external"] = ";".join(sorted(external))
    if benchmark.manifest.annotation.labels_pixels:
        trained = [id_ for fold in split.folds.values() for id_ in fold.train]
        about["annotations"] = ";".join(sorted(set(benchmark.manifest.by_id.source[trained])))
    crosses = any(fold.held_out or fold.role for fold in split.folds.values())
    if crosses and benchmark.domains[benchmark.manifest.members.index].nunique() == 2:
        about["transfer"] = ONE_WAY
    if split.has_episodes:
        about["episodes"] = _episode_choices(split)
    fingerprint = hash_value([split.fingerprint, benchmark.settings.task, scoring])
    return {"split": about, "scoring": {**scoring, "fingerprint": fingerprint}}


def _episode_choices(split: Split) -> dict[str, Any]:
    plans = [fold.episodes for fold in split.folds.values() if fold.episodes]
    names = ("ways", "sampler", "novel_pixels", "absent_queries", "min_support_share", "min_pixels")
    return {
        "per_fold_and_seed": split.parameters["episodes"],
        "seeds": split.parameters["episode_seeds"],
        "shots": ";".join(map(str, plans[0].shots["test"])),
        **{name: split.parameters[name] for name in names},
        "omitted_classes": ";".join(name for plan in plans for name in plan.omitted["test"]),
    }


def write_result(
    benchmark: Benchmark, folder: Path, head: Mapping[str, Any], scores: TaskResult, origin: Any
) -> dict[str, Any]:
    """`head` starts the metrics, which go beside `folder`; `origin` says what was scored."""
    with result_output(folder) as fresh:
        return _write_files(benchmark, fresh, head, scores, origin)


def _write_files(
    benchmark: Benchmark, folder: Path, head: Mapping[str, Any], scores: TaskResult, origin: Any
) -> dict[str, Any]:
    write_csv(folder / "scores.csv", scores.rows)
    for name, tables in (("tables", scores.tables), ("plots", scores.plots)):
        (folder / name).mkdir()
        for title, table in tables.items():
            if isinstance(table, str):
                write_text(folder / name / f"{title}.svg", table)
            else:
                write_csv(folder / name / f"{title}.csv", table)
        if not tables:
            # git keeps no empty folder, and DVC would take it for a lost output.
            (folder / name / ".gitkeep").touch()
    metrics = rounded({**head, **scores.metrics})
    write_json(path := metrics_of(folder), metrics)
    manifest = benchmark.project.manifest(benchmark.settings.dataset) / "manifest.json"
    provenance = {
        "foldproof": __version__,
        "metrics": hash_file(path),
        "scores": hash_file(folder / "scores.csv"),
        "tables": hash_folder(folder / "tables"),
        "plots": hash_folder(folder / "plots"),
        "files": sorted(file.relative_to(folder).as_posix() for file in folder.glob("*/*")),
        **origin,
        "dataset": benchmark.settings.dataset,
        "task": benchmark.settings.task,
        "split": {"version": benchmark.split.version, "fingerprint": benchmark.split.fingerprint},
        "findings": hash_file(benchmark.project.findings(benchmark.name)),
        "manifest": hash_file(manifest),
    }
    write_json(folder / "provenance.json", provenance)
    benchmark.write_report(folder / "report.html", scores, head)
    return metrics


def summary(task: Task, metrics: Mapping[str, Any]) -> str:
    if "headline" not in metrics:
        return (
            "No baseline is set: the metrics describe the split alone; `score` takes your model's."
        )
    headline, split = metrics["headline"], metrics["split"]
    metric = headline["metric"]
    limits = "too few groups for an interval"
    if headline["ci_low"] is not None:
        limits = f"95% interval {headline['ci_low']:.4f} to {headline['ci_high']:.4f}"
    title = "Validation" if metrics.get("result", {}).get("part") == "val" else "Test"
    lines = [f"{title} {metric} {headline['value']:.4f} ({limits})"]
    external = split.get("external", "").split(";")
    for section in ("folds", "domains"):
        figures = [
            f"{name}{' (external)' * (name in external)} {each[metric]:.4f}"
            for name, each in metrics.get(section, {}).items()
            if metric in each
        ]
        if 1 < len(figures) <= _MOST_FOLDS and "  " + "  ".join(figures) not in lines:
            lines.append("  " + "  ".join(figures))
    lines += [f"  {line}" for line in task.describe(metrics)]
    if headline.get("draw_deviation") is not None:
        lines.append(
            f"  the mean of {headline['draws']} draws, from {headline['draw_low']:.4f} to "
            f"{headline['draw_high']:.4f}; standard deviation {headline['draw_deviation']:.4f}"
        )
    if "forgetting" in headline:
        lines.append(f"  after the last step; forgetting {headline['forgetting']:.4f}")
    if "transfer" in split:
        lines.append(f"  {split['transfer']}")
    if split["allowed_leaks"]:
        lines.append(f"  made on a split that leaks: {split['allowed_leaks']}")
    if "standard_error" in headline:
        seeds = metrics.get("result", {}).get("seeds", "several")
        lines.append(
            f"  the mean of {seeds} seeds, standard error {headline['standard_error']:.4f}"
        )
    if metrics.get("result", {}).get("status") == "unverified":
        lines.append("  unverified: nothing shows which split the model was trained on")
    if not split["complete"]:
        lines.append("  made on an incomplete dataset: not comparable with published figures")
    return "\n".join(lines)
