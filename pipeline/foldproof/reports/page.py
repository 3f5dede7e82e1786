"""Render report.html: one self-contained page, whose size does not grow with the dataset."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from foldproof import __version__
from foldproof.data.annotations.overlays import Colour, Overlay
from foldproof.data.manifest.tables import Manifest
from foldproof.reports.evidence import evenly_spaced, largest_sets, leaking_pairs
from foldproof.reports.previews import Previewer, data_url
from foldproof.reports.summary import describe_links, summarise_roles, verdict
from foldproof.reports.templating import render
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.tables import place_samples, with_connected_sets
from foldproof.splits.model import Fold
from foldproof.utils.hashing import hash_bytes
lazy from foldproof.data.reading.roles import Role

_MAX_TABLE_ROWS = 70
# A table of counts that would be longer than this is left out, and not just cut off.
_MAX_COUNTED_VALUES = 10 * _MAX_TABLE_ROWS
_MAX_FOLDS = 30
_MAX_DOMAINS = 24
_MAX_GALLERY_SAMPLES = 200
_MAX_LEGEND_ENTRIES = 40
_EXAMPLES_PER_DOMAIN = 4
_EXAMPLES_PER_FINDING = 8

# The cells of a table, by the name of the row and then that of the column.
type Table = Mapping[str, Mapping[str, Any]]


class Answer(NamedTuple):
    """What the report of an audit opens with."""

    # How many samples are leaked, and then the lines that break that down.
    lines: Sequence[str]
    reading: Sequence[Role]
    # What the leak added to the user's score, if they gave their predictions.
    price: Any
    # Commands, by what each would do.
    next_steps: Mapping[str, str]
    # How many pairs the review page beside the report has.
    n_pairs: int


@dataclass(frozen=True)
class ReportContent:
    """What a report shows. Only an audit has an `answer`, and only a benchmark the other extras."""

    title: str
    # The folders of the raw and of the converted files, which previews are read from.
    root: Path
    converted: Path
    manifest: Manifest
    folds: Mapping[str, Fold]
    findings: Sequence[Finding]
    not_checked: Sequence[str]
    # The rows of the table that describes the benchmark.
    protocol: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, Any] = field(default_factory=dict)
    # Samples to show with their predictions, by heading. Each is an id, a caption and an overlay.
    cases: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    # SVG documents.
    charts: Sequence[str] = ()
    answer: Answer | None = None


def render_page(content: ReportContent) -> str:
    """Return the report as HTML."""
    manifest = content.manifest
    samples = with_connected_sets(manifest)
    readable = samples[samples.err == ""]
    domains = list(manifest.info.profiles)
    domain_examples = {
        domain: evenly_spaced(readable.index[readable.domain_id == domain], _EXAMPLES_PER_DOMAIN)
        for domain in domains[:_MAX_DOMAINS]
    }
    filters: dict[str, Callable[..., Any]] = {
        "format_value": _format_value,
        "preview": Previewer(manifest, content.root, content.converted).preview,
        "legend_entries": _legend_entries,
        "overlay_of": cache(partial(manifest.annotation.overlay, manifest)),
    }
    return render(
        "report.html.jinja",
        filters,
        content=content,
        samples=samples,
        verdict=verdict(content.findings, bool(content.folds), []),
        reading=summarise_roles(content.answer.reading) if content.answer else {},
        verdict_style=_verdict_style(content),
        leaking_pairs=lambda finding: leaking_pairs(
            finding, samples, manifest.links, content.folds
        ),
        chart_urls=[data_url("image/svg+xml", chart.encode()) for chart in content.charts],
        score_tables=_score_tables(content.metrics),
        count_tables=_count_tables_by_fold(content, samples, readable),
        gallery=_gallery_ids(manifest),
        link_lines=describe_links(manifest),
        largest_sets={
            "copies": largest_sets(samples, "copy_set"),
            "overlaps and views": largest_sets(_beyond_copies(samples), "view_set"),
            "frames": largest_sets(samples, "run"),
        },
        profile_table=manifest.modality.profile_table(manifest.info.profiles),
        domain_examples=domain_examples,
        n_more_domains=len(domains) - len(domain_examples),
        max_rows=_MAX_TABLE_ROWS,
        max_examples=_EXAMPLES_PER_FINDING,
        version=__version__,
    )


def _beyond_copies(samples: pd.DataFrame) -> pd.DataFrame:
    """Return the samples of the sets that overlaps or views join, and not copies alone."""
    return samples[samples.groupby("view_set").copy_set.transform("nunique") > 1]


def _verdict_style(content: ReportContent) -> str:
    """Return the CSS class that colours the verdict."""
    severities = {finding.severity for finding in content.findings}
    if "error" in severities:
        return "error"
    if severities & {"allowed", "question"}:
        return "allowed"
    return "sound" if content.folds else "unsplit"


def _gallery_ids(manifest: Manifest) -> list[str]:
    """Choose samples on which to show the annotations. By hash, so that every run has the same."""
    ids = manifest.annotation.gallery_ids(manifest)
    return sorted(ids, key=lambda id_: hash_bytes(id_.encode()))[:_MAX_GALLERY_SAMPLES]


def _score_tables(metrics: Mapping[str, Any]) -> dict[str, Table]:
    """Return the breakdowns of the score that these metrics have, by title."""
    folds = metrics.get("folds", {})
    domains = metrics.get("domains", {})
    external = metrics.get("split", {}).get("external", "").split(";")
    means = {"image": metrics.get("pooled"), "group": metrics.get("per_group")}
    domain_rows = {}
    # One domain would repeat the headline, and one domain a fold would repeat the table of folds.
    if len(domains) > 1 and list(domains) != list(folds):
        for name, scores in domains.items():
            domain_rows[f"{name} (external)" if name in external else name] = scores
    tables = {
        "Mean by": means if all(means.values()) else {},
        "Domain": domain_rows,
        "Shots": metrics.get("shots", {}),
        "Step": metrics.get("steps", {}),
        "Draw": metrics.get("draws", {}),
        "Per": {"patient": metrics["per_patient"]} if "per_patient" in metrics else {},
        "Fold": {} if "steps" in metrics else folds,
        "Class": metrics.get("classes", {}),
    }
    return {title: rows for title, rows in tables.items() if rows}


def _count_tables_by_fold(
    content: ReportContent, samples: pd.DataFrame, readable: pd.DataFrame
) -> dict[str, dict[str, Table]]:
    """Return each fold's tables of counts. Without folds, "" has those of the readable samples."""
    if not content.folds:
        return {"": _count_tables(readable.assign(part="samples"), content.manifest)}
    labels = samples[["sample_id", "domain_id", "class_name"]]
    return {
        name: _count_tables(place_samples(labels, fold).astype({"part": str}), content.manifest)
        for name, fold in list(content.folds.items())[:_MAX_FOLDS]
    }


def _count_tables(placed: pd.DataFrame, manifest: Manifest) -> dict[str, Table]:
    """Count the samples of each part by domain, and by class.

    An image counts once for each class in its mask, and each box counts for its own class.
    """
    class_rows = placed
    if not manifest.annotation.one_class_per_sample:
        objects = manifest.annotation.counted_rows(manifest)
        class_names = objects.class_id.map(manifest.classes.canonical_name)
        class_rows = objects.assign(class_name=class_names).merge(placed[["sample_id", "part"]])
    tables = {}
    breakdowns = (("Domain", placed, "domain_id"), ("Class", class_rows, "class_name"))
    for title, rows, column in breakdowns:
        if (rows[column] != "").any() and rows[column].nunique() <= _MAX_COUNTED_VALUES:
            counts = rows.groupby([column, "part"]).size().unstack(fill_value=0)
            counts = counts.reindex(columns=placed.part.unique(), fill_value=0)
            tables[title] = counts.to_dict("index")
    return tables


def _legend_entries(overlays: Sequence[Overlay | None]) -> list[tuple[str, Colour]]:
    """Merge the legends of several overlays into one list of names and colours."""
    legend: dict[str, Colour] = {}
    for overlay in overlays:
        if overlay:
            legend |= overlay.legend
    return list(legend.items())[:_MAX_LEGEND_ENTRIES]


def _format_value(value: object) -> str:
    """Format a score to four decimals, a count with separators, and a missing value as a dash."""
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "–" if value is None else str(value)
