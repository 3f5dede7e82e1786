"""Problems of a dataset, whatever its split."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from foldproof.data.annotations.boxes import placement as placing
from foldproof.data.annotations.boxes.annotation import NO_ANNOTATION
from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.convert import BROKEN_MASK, NO_MASK, WRONG_GRID, WRONG_SIZE
from foldproof.data.manifest.classes import NO_CLASS
from foldproof.data.manifest.groups import declared_columns, entity_columns
from foldproof.data.manifest.tables import Manifest, truncate_domains
from foldproof.data.readers.ids import normalize_unicode
from foldproof.splits.checks.findings import Finding
from foldproof.utils.text import format_count, format_list

TINY_SIDE = 32
HUGE_PIXELS = 25_000_000
LARGE_GROUP = 30
_BOX_PROBLEMS = {
    placing.EMPTY: "with a box of no width or height",
    placing.REPEATED: "with the same box more than once",
    placing.INVERTED: "with a box that ends before it starts",
    placing.OUTSIDE: "with a box that leaves the frame",
    placing.WRONG_SIZE: "whose annotation states another size",
    placing.TURNED: "that EXIF turns, with boxes on the stored pixels",
    placing.UNKNOWN_FRAME: "that EXIF turns, with boxes that fit both ways",
}

# A code, what is counted, what is wrong with it, and the names concerned.
_Problem = tuple[str, str, str, pd.Index | list[str]]


def check_dataset(manifest: Manifest) -> list[Finding]:
    findings = [
        Finding.of(code, f"{format_count(len(names), noun)} {problem}", pd.Index(names).tolist())
        for code, noun, problem, names in _problems(manifest)
        if len(names)
    ]
    if shortfalls := manifest.notes["shortfalls"]:
        findings.append(Finding.of("incomplete-dataset", f"only {', '.join(shortfalls)}"))
    return findings


def _problems(manifest: Manifest) -> Iterator[_Problem]:
    samples = manifest.by_id
    readable = samples[samples.err == ""]
    broken = samples.err[samples.err != ""]
    why = "" if manifest.modality_name == "image" else f" ({format_list(sorted(set(broken)), 3)})"
    yield "broken-file", "sample" if why else "file", f"that cannot be read{why}", broken.index

    tiny = readable[["width", "height"]].min(axis=1).between(1, TINY_SIDE - 1)
    yield "tiny-image", "image", f"under {TINY_SIDE} pixels on a side", readable.index[tiny]
    huge = readable.width * readable.height > HUGE_PIXELS
    yield "huge-image", "image", f"over {HUGE_PIXELS:,} pixels", readable.index[huge]

    usable = samples[samples.unusable == ""]
    disputed = (
        usable.class_id.where(usable.class_id != NO_CLASS)
        .groupby(usable.dup_group)
        .transform("nunique")
        > 1
    )
    yield "conflicting-labels", "sample", "with a copy in another class", usable.index[disputed]
    yield "case-collision", "path", "differing only in letter case", _collisions(samples.rel_path)

    if manifest.areas is not None:
        yield from _mask_problems(manifest, manifest.areas)
    elif manifest.boxes is not None:
        yield from _box_problems(manifest, manifest.boxes)
    elif manifest.target == "classes" and len(manifest.classes):
        unlabelled = samples.index[samples.class_id == NO_CLASS]
        yield "missing-class", "sample", "without a class", unlabelled
    yield from _id_problems(manifest)
    notes = manifest.notes
    yield "unknown-group-row", "row", "of groups.csv naming no sample", notes["unknown_group_rows"]
    crowded = usable.dup_group.map(usable.dup_group.value_counts()) > LARGE_GROUP
    yield "large-group", "sample", f"in sets of over {LARGE_GROUP} copies", usable.index[crowded]
    doubted = sorted({id_ for pair in notes["contradictions"] for id_ in pair})
    yield (
        "groups-contradicted",
        "sample",
        "looking like a copy or next frame of another group's",
        doubted,
    )
    picture = samples.dup_group
    rejected = [(a, b) for a, b, same in notes["verdicts"] if not same and picture[a] == picture[b]]
    joined = sorted({id_ for pair in rejected for id_ in pair})
    yield (
        "rejected-pair-joined",
        "sample",
        "judged different, yet joined through other copies",
        joined,
    )
    yield "ignored-image", manifest.modality.noun, "that no source matches", notes["ignored_images"]


def _id_problems(manifest: Manifest) -> Iterator[_Problem]:
    samples, kinds = manifest.members, entity_columns(manifest.samples)
    declared = samples[declared_columns(samples)] != ""
    # Among several sources, one may have no ids at all; the verdict says so.
    expected = declared.groupby(samples.get("source", samples.err)).transform("any")
    lacking = samples.index[(expected & ~declared).any(axis=1)]
    yield "missing-group", "sample", "with an empty id" if kinds else "without a group id", lacking
    if manifest.target != "identities":
        grouped = samples[samples.declared_group != ""]
        spread = (
            truncate_domains(grouped.domain_id, 1)
            .groupby(grouped.declared_group)
            .transform("nunique")
        )
        yield (
            "group-in-several-domains",
            "sample",
            "in a group that spans domains",
            grouped.index[spread > 1],
        )


def _box_problems(manifest: Manifest, boxes: pd.DataFrame) -> Iterator[_Problem]:
    samples, notes = manifest.by_id, manifest.notes
    unmarked = samples.index[samples.excluded == NO_ANNOTATION]
    yield "missing-annotation", "image", "without an annotation", unmarked
    yield "orphan-annotation", "annotation", "without an image", notes["orphan_boxes"]
    usable = samples.index[(samples.unusable == "") & (samples.boxes_sha != "")]
    yield "no-objects", "image", "without objects", usable.difference(boxes.sample_id)
    for code, ids in notes["box_problems"].items():
        yield code, "image", _BOX_PROBLEMS[code], ids


def _mask_problems(manifest: Manifest, areas: pd.DataFrame) -> Iterator[_Problem]:
    samples, notes = manifest.by_id, manifest.notes
    for code, problem, reason in (
        ("missing-mask", "without a mask", NO_MASK),
        ("broken-mask", "whose mask cannot be read", BROKEN_MASK),
        ("mask-size-mismatch", "whose mask has another size", WRONG_SIZE),
        ("mask-grid-mismatch", "whose mask has another spacing or position", WRONG_GRID),
    ):
        yield code, manifest.modality.noun, problem, samples.index[samples.excluded == reason]
    yield "orphan-mask", "mask", "without an image", notes["orphan_masks"]
    # Where class 0 is a class like any other, such as the sky, it marks something too.
    has_ground = len(manifest.classes) == 2 or len(manifest.object_classes) < len(manifest.classes)
    marked = areas.sample_id[~areas.class_id.isin((0, IGNORE_ID) if has_ground else (IGNORE_ID,))]
    yield (
        "empty-mask",
        manifest.modality.noun,
        "with an empty mask",
        sorted(set(areas.sample_id) - set(marked)),
    )
    yield "inverted-mask", "image", "whose mask is probably inverted", notes["inverted_masks"]


def _collisions(paths: pd.Series) -> list[str]:
    """Files, and folders, that a case-insensitive disk would take for one."""
    paths = paths.drop_duplicates()
    folders = {path.rpartition("/")[0] for path in paths.tolist()}
    folders |= {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
    spellings = defaultdict(list)
    for path in (*paths.tolist(), *folders):
        spellings[normalize_unicode(path).casefold()].append(path)
    return [path for same in spellings.values() if len(same) > 1 for path in same]
