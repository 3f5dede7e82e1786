"""Reading a raw layout and its curated tables into one labelled row for each sample."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.data.annotations.identities import with_identities
from foldproof.data.layouts.base import NoFilesError, SourceContents
from foldproof.data.layouts.patterns import Pattern
from foldproof.data.layouts.roles import ENTITY, FILE_ID
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.annotated import annotation_classes
from foldproof.data.manifest.classes import NO_CLASS, absent_classes, number_classes
from foldproof.data.manifest.curated import (
    Curated,
    read_aliases,
    read_exclusions,
    read_groups,
    read_verdicts,
)
from foldproof.data.manifest.entries import gather
from foldproof.data.manifest.groups import with_declared_groups, with_listed_groups
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.modalities import detect_modality
from foldproof.data.readers.ids import IdFinder
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_json, write_json
from foldproof.utils.text import format_list


@dataclass(frozen=True)
class LabelledSamples:
    """What is known before any image is opened. `notes` ends in manifest.json."""

    samples: pd.DataFrame
    classes: pd.DataFrame
    notes: dict[str, Any]
    areas: pd.DataFrame | None = None
    boxes: pd.DataFrame | None = None

    @property
    def modality(self) -> str:
        return self.notes.get("medium", "image")

    @property
    def target(self) -> str:
        return self.notes.get("target", "classes" if self.areas is None else "masks")

    def changed(self, notes: dict[str, Any], **tables: Any) -> LabelledSamples:
        return replace(self, notes=self.notes | notes, **tables)

    def write(self, folder: Path) -> None:
        tables = {
            k: v.to_dict("list") for k, v in vars(self).items() if isinstance(v, pd.DataFrame)
        }
        write_json(folder / "labels.json", {"notes": self.notes, **tables}, indent=None)

    @classmethod
    def read(cls, folder: Path) -> LabelledSamples:
        stored = read_json(folder / "labels.json")
        notes = stored.pop("notes")
        return cls(notes=notes, **{name: pd.DataFrame(table) for name, table in stored.items()})


def read_sources(
    settings: DatasetSettings, raw: RawFolder, curated: Path, optional: Collection[str] = ()
) -> tuple[list[SourceContents], list[str]]:
    """What the sources find, and the names of the `optional` ones that find no files."""
    found, absent = [], []
    for source in settings.used_sources:
        try:
            found.append(source.read(raw, curated))
        except NoFilesError:
            if source.name not in optional:
                raise
            absent.append(str(source.name))
    return found, absent


def read_labels(
    settings: DatasetSettings, raw: RawFolder, curated: Path, text_order: bool = False
) -> LabelledSamples:
    found, _ = read_sources(settings, raw, curated)
    return label_entries(settings, found, raw, Curated.inside(curated), text_order)


def label_entries(
    settings: DatasetSettings,
    found: list[SourceContents],
    raw: RawFolder,
    curated: Curated,
    text_order: bool = False,
) -> LabelledSamples:
    """`text_order` numbers classes as a project stored by 0.2.0 does."""
    samples, modality = gather(settings, found, raw), found[0].modality
    target = next((each.target for each in found if each.target != "classes"), "classes")
    finder = IdFinder(zip(samples.index, samples.rel_path, strict=True))
    aliases = read_aliases(curated.aliases) if curated.aliases else {}
    unknown_rows: list[str] = []
    if curated.groups:
        groups, unknown_rows = read_groups(curated.groups, finder)
        samples = with_listed_groups(samples, groups, curated.groups)
    reasons: dict[str, str] = {}
    scope = settings.group_scope or (None if modality == "image" else "global")
    if settings.identities:
        samples, reasons = with_identities(samples, settings.identities, scope)
        scope = "global"
    else:
        samples = samples.rename(columns={"tracklet": f"{ENTITY}tracklet"})
    if settings.signal.window:
        samples[FILE_ID] = samples.index

    labels, notes = samples.pop("label"), _notes(settings, found, raw, samples)
    if target == "classes":
        samples["class_id"], classes = number_classes(
            labels, settings.classes, aliases, text_order or bool(settings.identities)
        )
        if len(classes) and not settings.identities:
            reasons = dict.fromkeys(samples.index[samples.class_id == NO_CLASS], "no class")
        samples = samples.drop(columns=["annotation", "marks"])
    else:
        samples["class_id"] = NO_CLASS
        classes = annotation_classes(
            target, settings, found, samples.assign(label=labels), aliases, text_order
        )
        notes |= {"target": target, **_annotation_notes(target, found, samples, classes)}
    reasons |= read_exclusions(curated.exclusions, finder) if curated.exclusions else {}
    samples["excluded"] = [reasons.get(sample_id, "") for sample_id in samples.index]
    notes |= {
        "unknown_group_rows": unknown_rows,
        "verdicts": read_verdicts(curated.pairs, finder) if curated.pairs else [],
    }
    return LabelledSamples(with_declared_groups(samples, scope).reset_index(), classes, notes)


def _notes(
    settings: DatasetSettings, found: list[SourceContents], raw: RawFolder, samples: pd.DataFrame
) -> dict[str, Any]:
    modality, shared = found[0].modality, {path for each in found for path in each.shared_files}
    ignored = set(raw.files).difference(samples.rel_path, samples.annotation, shared)
    expected = [each.other_files for each in found]
    expected += [[entry.rel_path for entry in each.entries] for each in found]
    expected += [Pattern(text).matches(ignored) for text in settings.ignore]
    unexpected = sorted(ignored.difference(*expected))
    return {
        "domain_levels": found[0].levels,
        "ignored_files": len(ignored) + len(raw.system_files),
        "ignored_images": [path for path in unexpected if detect_modality([path]) == modality],
        "unused_columns": sorted({name for each in found for name in each.unused_fields}),
        **({"medium": modality} if modality != "image" else {}),
        **({"value_columns": list(found[0].value_columns)} if found[0].value_columns else {}),
        **({"identities": True} if settings.identities else {}),
        # Their hashes are taken when they are converted.
        **({"shared_files": dict.fromkeys(sorted(shared), "")} if shared else {}),
    }


def _annotation_notes(
    target: str, found: list[SourceContents], samples: pd.DataFrame, classes: pd.DataFrame
) -> dict[str, Any]:
    orphans = sorted({path for each in found for path in each.orphans} - set(samples.annotation))
    if target == "masks":
        return {"orphan_masks": orphans}
    declared = {name: id_ for each in found for name, id_ in each.classes.items()}
    own = [declared.get(name) for name in classes.canonical_name]
    # A detector that was trained on the download's own JSON then means the same by an id.
    is_whole = None not in own and len(set(own)) == len(own)
    return {"orphan_boxes": orphans, "category_ids": own if is_whole else [*range(1, len(own) + 1)]}


def enforce_class_sets(labels: LabelledSamples, class_sets: str, curated: Path) -> None:
    """Stop if domains differ in their classes, or exclude the samples that `common` drops."""
    if labels.notes.get("identities"):
        return
    samples, names = labels.samples, labels.classes.canonical_name
    absent = absent_classes(samples[samples.excluded == ""])
    uncommon = samples.class_id.isin({number for ids in absent.values() for number in ids})
    if absent and (class_sets == "same" or (class_sets == "common" and uncommon.all())):
        lacking = (f"{domain} lacks {format_list(names[ids])}" for domain, ids in absent.items())
        raise InputError(
            f"Expected the same classes in every domain, found: {format_list(lacking, 8)}. If two "
            f"names mean one class, add a row `alias,class` to {curated / 'aliases.csv'}. "
            "Otherwise set the dataset's `class_sets` in params.yaml to `common` (only the classes "
            "that every domain has) or `all`."
        )
    if class_sets == "common":
        samples.loc[uncommon & (samples.excluded == ""), "excluded"] = "class not in every domain"
