"""report.html: one self-contained page, whose size does not grow with the dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof import __version__
from foldproof.data.annotations.overlays import Overlay
from foldproof.data.manifest.tables import Manifest
from foldproof.reports.evidence import largest_sets, leaking_pairs, spread
from foldproof.reports.pictures import Previews, data_url
from foldproof.reports.summary import describe_links, verdict
from foldproof.reports.templating import render
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.leaks import place, with_connected_sets
from foldproof.splits.model import Fold
from foldproof.utils.hashing import hash_bytes

_MOST_ROWS, _MOST_FOLDS, _MOST_DOMAINS = 70, 30, 24
_MOST_IN_GALLERY = 200


@dataclass(frozen=True)
class ReportContent:
    """What a page is about. Only a benchmark has `protocol`, `metrics` and `cases`."""

    title: str
    root: Path
    converted: Path
    manifest: Manifest
    folds: Mapping[str, Fold]
    findings: Sequence[Finding]
    not_checked: Sequence[str]
    protocol: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, Any] = field(default_factory=dict)
    cases: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    charts: Sequence[str] = ()


def render_page(subject: ReportContent) -> str:
    manifest, folds = subject.manifest, subject.folds
    samples = with_connected_sets(manifest)
    previews = Previews(manifest, subject.root, subject.converted)
    readable = samples[samples.err == ""]
    counted = samples[["sample_id", "domain_id", "class_name"]]
    placed = {
        name: place(counted, folds[name]).astype({"part": str})
        for name in list(folds)[:_MOST_FOLDS]
    }
    profiles = list(manifest.info.profiles.items())
    return render(
        "report.html.jinja",
        {"figure": _figure, "preview": previews, "legend": _legend},
        charts=[data_url("image/svg+xml", chart.encode()) for chart in subject.charts],
        overlay_of=cache(partial(manifest.annotation.overlay, manifest)),
        gallery=_gallery(manifest),
        profile_table=manifest.modality.profile_table(manifest.info.profiles),
        subject=subject,
        version=__version__,
        verdict=verdict(subject.findings, bool(folds), []),
        severities={finding.severity for finding in subject.findings},
        samples=samples,
        score_tables=_score_tables(subject.metrics),
        pairs=lambda finding: leaking_pairs(finding, samples, manifest.links, folds),
        link_lines=describe_links(manifest),
        strips={"copies": largest_sets(samples, "picture"), "frames": largest_sets(samples, "run")},
        counts={
            name: _count_tables(rows, manifest)
            for name, rows in (placed or {"": readable.assign(part="samples")}).items()
        },
        profiles=[
            (name, profile, spread(readable.index[readable.domain_id == name], 4))
            for name, profile in profiles[:_MOST_DOMAINS]
        ],
        more_profiles=max(0, len(profiles) - _MOST_DOMAINS),
        most_rows=_MOST_ROWS,
    )


def _gallery(manifest: Manifest) -> list[str]:
    """Choose samples on which to show the annotations. By hash, so that every run has the same."""
    ids = manifest.annotation.gallery_ids(manifest)
    return sorted(ids, key=lambda id_: hash_bytes(id_.encode()))[:_MOST_IN_GALLERY]


def _score_tables(metrics: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    folds, domains = metrics.get("folds", {}), metrics.get("domains", {})
    external = metrics.get("split", {}).get("external", "").split(";")
    means = {"image": metrics.get("pooled"), "group": metrics.get("per_group")}
    tables = {
        "Mean by": means if all(means.values()) else {},
        "Domain": {
            f"{name}{' (external)' * (name in external)}": figures
            for name, figures in domains.items()
            if len(domains) > 1 and list(domains) != list(folds)
        },
        "Shots": metrics.get("shots", {}),
        "Step": metrics.get("steps", {}),
        "Draw": metrics.get("draws", {}),
        "Per": {"patient": metrics["per_patient"]} if "per_patient" in metrics else {},
        "Fold": {} if "steps" in metrics else folds,
        "Class": metrics.get("classes", {}),
    }
    return {title: rows for title, rows in tables.items() if rows}


def _count_tables(placed: pd.DataFrame, manifest: Manifest) -> dict[str, dict[str, dict[str, int]]]:
    """An image counts for each class in its mask, and a box for its own."""
    shown, tables = placed, {}
    if not manifest.annotation.has_one_class:
        rows = manifest.annotation.counted_rows(manifest)
        names = rows.class_id.map(manifest.classes.canonical_name)
        shown = rows.assign(class_name=names).merge(placed[["sample_id", "part"]])
    for title, rows, column in (("Domain", placed, "domain_id"), ("Class", shown, "class_name")):
        if (rows[column] != "").any() and rows[column].nunique() <= 10 * _MOST_ROWS:
            table = rows.groupby([column, "part"]).size().unstack(fill_value=0)
            tables[title] = table.reindex(columns=placed.part.unique(), fill_value=0).to_dict(
                "index"
            )
    return tables


def _legend(overlays: Sequence[Overlay | None]) -> list[tuple[str, Any]]:
    return list({k: v for each in overlays if each for k, v in each.legend.items()}.items())[:40]


def _figure(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "–" if value is None else str(value)
