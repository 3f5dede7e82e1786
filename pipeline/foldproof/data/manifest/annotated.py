"""The classes of a dataset whose annotations name them: those in its masks, or of its boxes."""

from collections.abc import Mapping

import pandas as pd

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.mask_values import default_classes
from foldproof.data.layouts.base import SourceContents
from foldproof.data.manifest.classes import number_classes
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.names import name_key
from foldproof.utils.errors import InputError


def annotation_classes(
    target: str,
    settings: DatasetSettings,
    found: list[SourceContents],
    samples: pd.DataFrame,
    aliases: Mapping[str, str],
    text_order: bool,
) -> pd.DataFrame:
    if (samples.label != "").any():
        raise InputError(
            f"params.yaml: expected the classes of a dataset with {target} to be those in its "
            f"{target}, found a class for each image too. To balance and report by it, make it the "
            'source\'s `domain`; else set `class: ""` on a table, or write * for {class} in a '
            "pattern."
        )
    meant = (aliases.get(name_key(name), name) for each in found for name in each.classes)
    declared = list({name_key(name): name for name in meant}.values())
    if target == "masks":
        return number_classes(samples.label, _mask_classes(settings, found, declared), {})[1]
    marked = samples.marks.dropna()
    files = samples.annotation.where(samples.annotation != "", samples.rel_path)[marked.index]
    pairs = [(f, box.name) for f, each in zip(files, marked, strict=True) for box in each.boxes]
    names = pd.Series([name for _, name in pairs], [file for file, _ in pairs], dtype=str)
    if declared:
        used = {name_key(aliases.get(name_key(n), n)): n for n in sorted(set(names))}
        declared += [name for key, name in used.items() if key not in map(name_key, declared)]
    return number_classes(names, settings.classes or declared or None, aliases, text_order)[1]


def _mask_classes(
    settings: DatasetSettings, found: list[SourceContents], declared: list[str]
) -> list[str]:
    classes = settings.classes or declared
    if not settings.classes and not all(each.classes for each in found):
        others = default_classes([each.mask_values for each in settings.used_sources])
        classes = list({name_key(name): name for name in [*others, *declared]}.values())
    if len(classes) > IGNORE_ID:
        raise InputError(
            f"params.yaml: expected at most {IGNORE_ID} classes in masks, found {len(classes):,}. "
            "Merge some with `mask_values` or `class_map`."
        )
    return classes
