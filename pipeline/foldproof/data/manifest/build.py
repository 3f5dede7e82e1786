"""Labels and scanned files, put together as a manifest."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.data.manifest.groups import entity_columns
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings, Expected
from foldproof.data.manifest.tables import (
    SAMPLE_COLUMNS,
    TARGET_COLUMNS,
    Manifest,
    truncate_domains,
)
from foldproof.data.modalities import medium_named
from foldproof.data.modalities.base import Modality
from foldproof.data.modalities.content_file import content_files
from foldproof.data.modalities.image.scan import Record, open_thumbnails, scan
from foldproof.data.names import name_key
from foldproof.links.discover import Search, discover_links, search_images
from foldproof.links.groups import with_groups
from foldproof.links.settings import PairVerdict
from foldproof.utils.text import format_list


def build_manifest(
    labels: LabelledSamples, settings: DatasetSettings, raw: Path, converted: Path, store: Path
) -> Manifest:
    samples, modality = labels.samples, medium_named(labels.modality)
    if labels.modality == "image":
        scanned = iter(scan(raw, samples.rel_path[samples.err == ""].tolist(), store))
        records = pd.DataFrame([Record(err=err) if err else next(scanned) for err in samples.err])
        samples, search = (
            samples.drop(columns="err").join(records),
            search_images(open_thumbnails(store)),
        )
        more = ["tracklet", "sharpness"] if settings.identities else []
    else:
        samples = samples.assign(width=0, height=0, mode="", camera="")
        search = Search(partial(_near_contents, modality, converted))
        more = ["line"] * ("line" in samples) + ["content_sha", *modality.columns]
    readable = samples[samples.err == ""]
    shown = next(each for each in (labels.areas, labels.boxes, readable) if each is not None)
    shown = shown[shown.class_id.isin(labels.classes.class_id)]
    searched = {k: on for k, on in settings.links.model_dump().items() if k in modality.searches}
    if settings.identities:
        # People are declared, and neighbouring distractors must not become a run.
        del searched["sequences"]
    verdicts = [PairVerdict(*each) for each in labels.notes["verdicts"]]
    links, contradictions = discover_links(readable, search, searched, verdicts)
    notes = {
        **labels.notes,
        "settings": settings.fingerprint,
        "searched": searched,
        "contradictions": contradictions,
        "shortfalls": _shortfalls(readable, shown.class_id.nunique(), settings.expect),
        "profiles": {name: modality.profile(rows) for name, rows in readable.groupby("domain_id")},
    }
    domains = _domain_table(samples, shown, len(labels.notes["domain_levels"]))
    columns = [*SAMPLE_COLUMNS, *TARGET_COLUMNS[labels.target], *more, *entity_columns(samples)]
    samples = with_groups(samples, links)[columns].round({"sharpness": 1})
    return Manifest(samples, domains, labels.classes, links, notes, labels.areas, labels.boxes)


def _near_contents(
    modality: Modality, folder: Path, distinct: pd.DataFrame, rejected: Any
) -> pd.DataFrame:
    files = content_files(folder, distinct.content_sha.tolist())
    pairs, shas = (
        modality.near_links(distinct.sample_id.tolist(), files),
        distinct.set_index("sample_id").sha,
    )
    kept = [
        (a, b, "near", score)
        for a, b, score in pairs
        if not {(shas[a], shas[b]), (shas[b], shas[a])} & set(rejected)
    ]
    return pd.DataFrame(kept, columns=["a", "b", "kind", "score"]).astype({"score": float})


def _domain_table(samples: pd.DataFrame, shown: pd.DataFrame, depth: int) -> pd.DataFrame:
    rows = []
    for level in range(1, depth + 1):
        for name, members in samples.groupby(truncate_domains(samples.domain_id, level)):
            readable = members[members.err == ""]
            broken = len(members) - len(readable)
            parent, _, own_name = name.rpartition("/")
            rows.append(
                {
                    "domain_id": name,
                    "display_name": own_name,
                    "source": format_list(sorted(set(members.source))),
                    "n_samples": len(readable),
                    "n_classes": shown.class_id[shown.sample_id.isin(readable.sample_id)].nunique(),
                    "note": f"{broken} more could not be read" if broken else "",
                    "parent": parent,
                }
            )
    return pd.DataFrame(rows).sort_values("domain_id", ignore_index=True)


def _shortfalls(readable: pd.DataFrame, classes: int, expect: Expected) -> list[str]:
    if "mask" in readable:
        readable = readable[readable["mask"] != ""]
    in_domain = readable.domain_id.value_counts().rename(name_key)
    counts = [
        ("samples", len(readable), expect.samples),
        ("classes", classes, expect.classes),
        *((f"in {d}", in_domain.get(name_key(d), 0), n) for d, n in expect.domains.items()),
    ]
    return [f"{found:,} of {n:,} {what}" for what, found, n in counts if n and found < n]
