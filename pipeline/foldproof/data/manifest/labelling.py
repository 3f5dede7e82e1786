"""Reading a raw layout and its curated tables into one labelled row for each sample."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from foldproof.data.annotations import DEFAULT_ANNOTATION
from foldproof.data.annotations.base import LabelSources
from foldproof.data.layouts.base import NoFilesError, SourceContents
from foldproof.data.layouts.patterns import Pattern
from foldproof.data.layouts.roles import FILE_ID, ID_PREFIX
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.manifest.classes import absent_classes
from foldproof.data.manifest.curated import (
    Curated,
    read_aliases,
    read_exclusions,
    read_groups,
    read_verdicts,
)
from foldproof.data.manifest.entries import gather
from foldproof.data.manifest.groups import with_declared_groups, with_listed_groups
from foldproof.data.manifest.info import DatasetInfo
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.modalities import detect_modality
from foldproof.data.readers.ids import IdFinder
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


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
    contents: list[SourceContents],
    raw: RawFolder,
    curated: Curated,
    text_order: bool = False,
) -> LabelledSamples:
    """Give the sources' entries their classes, groups and exclusions.

    `text_order` numbers the classes as a project stored by release 0.2.0 does.
    """
    samples = gather(settings, contents, raw).assign(excluded="")
    finder = IdFinder(zip(samples.index, samples.rel_path, strict=True))
    info = _describe_sources(settings, contents, raw, samples)
    aliases = read_aliases(curated.aliases) if curated.aliases else {}
    if curated.groups:
        groups, unknown_rows = read_groups(curated.groups, finder)
        samples = with_listed_groups(samples, groups, curated.groups)
        info = replace(info, unknown_group_rows=unknown_rows)

    labels = LabelledSamples(samples, pd.DataFrame(), info)
    labels = labels.annotation.assign_classes(
        labels, LabelSources(settings, contents, aliases, text_order)
    )
    samples = labels.samples.drop(columns="label")

    if labels.annotation.classes_are_groups:
        scope: str | None = "global"
    else:
        scope = settings.group_scope or labels.modality.default_group_scope
        samples = samples.rename(columns={"tracklet": f"{ID_PREFIX}tracklet"})
    if settings.signal.window:
        samples[FILE_ID] = samples.index
    if curated.exclusions:
        reasons = read_exclusions(curated.exclusions, finder)
        samples.loc[list(reasons), "excluded"] = list(reasons.values())
    verdicts = read_verdicts(curated.pairs, finder) if curated.pairs else []
    return replace(
        labels,
        samples=with_declared_groups(samples, scope).reset_index(),
        info=replace(labels.info, verdicts=verdicts),
    )


def _describe_sources(
    settings: DatasetSettings, contents: list[SourceContents], raw: RawFolder, samples: pd.DataFrame
) -> DatasetInfo:
    """Say what the sources hold, and which raw files none of them accounts for."""
    first = contents[0]
    shared = {path for source in contents for path in source.shared_files}
    ignored = set(raw.files).difference(samples.rel_path, samples.annotation, shared)
    explained = [source.other_files for source in contents]
    explained += [[entry.rel_path for entry in source.entries] for source in contents]
    explained += [Pattern(text).matches(ignored) for text in settings.ignore]
    unexplained = sorted(ignored.difference(*explained))
    # Sources with only classes may stand beside one with annotation files.
    annotations = {source.annotation for source in contents} - {DEFAULT_ANNOTATION}
    return DatasetInfo(
        domain_levels=first.levels,
        ignored_files=len(ignored) + len(raw.system_files),
        ignored_images=[path for path in unexplained if detect_modality([path]) == first.modality],
        unused_columns=sorted({name for source in contents for name in source.unused_fields}),
        modality=first.modality,
        value_columns=list(first.value_columns),
        annotation=min(
            annotations, default="identities" if settings.identities else DEFAULT_ANNOTATION
        ),
        # Their hashes are taken when the samples are converted.
        shared_files=dict.fromkeys(sorted(shared), ""),
    )


def enforce_class_sets(labels: LabelledSamples, class_sets: str, curated: Path) -> None:
    """Stop if domains differ in their classes, or exclude the samples that `common` drops."""
    if labels.annotation.classes_are_groups:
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
