"""Pair each image with its own mask or annotation file, by what their patterns captured."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from foldproof.data.layouts.patterns import Match
from foldproof.data.layouts.walk import RawFolder
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

# A run of letters, a run of digits, or any other single character.
_WORD = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)


def pair_with_images(
    images: Mapping[str, Match], annotations: Mapping[str, Match], key: str, raw: RawFolder
) -> dict[str, str]:
    """Return the annotation file of each image that has one, or raise if none has.

    Files pair up when their names agree. Ever looser ways to name them are tried, and the first
    that makes any pair is used for all. `key` is the setting that holds the annotations' pattern.
    """
    image_matches = list(images.values())
    annotation_matches = list(annotations.values())
    # All matches of one pattern have the same fields and the same number of wildcards.
    image, annotation = image_matches[0], annotation_matches[0]
    shared_fields = [name for name in image.fields if name in annotation.fields]
    use_wildcards = len(image.wildcards) == len(annotation.wildcards)
    for image_names, annotation_names in zip(
        _ways_to_name(image_matches, shared_fields, use_wildcards),
        _ways_to_name(annotation_matches, shared_fields, use_wildcards),
        strict=True,
    ):
        pairs = _pair_by_name(
            _group_by_name(images, image_names), _group_by_name(annotations, annotation_names)
        )
        if pairs:
            return pairs
    raise InputError(
        f"{raw.root}: expected images and {key.replace('_', ' ')} that share names, found such "
        f"as '{next(iter(images))}' and '{next(iter(annotations))}'. Put {{name}} where they agree "
        f"in the source's `images` and `{key}` patterns."
    )


def _ways_to_name(
    matches: list[Match], shared_fields: list[str], use_wildcards: bool
) -> Iterator[list[str]]:
    """Yield one name for each match, in one way after another, from strictest to loosest."""
    varying = [match.varying for match in matches]
    yield varying
    field_values = [[match.fields[name] for name in shared_fields] for match in matches]
    yield [
        "/".join([*values, *match.wildcards] if use_wildcards else values)
        for values, match in zip(field_values, matches, strict=True)
    ]
    # nnU-Net ends a scan's name with its channel.
    yield [name.removesuffix("_0000") for name in varying]
    yield _strip_common_affixes(varying)
    # Two downloads side by side differ in their first folder, so wildcards cannot agree.
    yield ["/".join(values) for values in field_values]


def _group_by_name(paths: Iterable[str], names: list[str]) -> dict[str, list[str]]:
    """Return the paths that have each name, ignoring case. An empty name pairs with nothing."""
    paths_by_name = defaultdict(list)
    for path, name in zip(paths, names, strict=True):
        if name:
            paths_by_name[name.casefold()].append(path)
    return paths_by_name


def _pair_by_name(
    images_by_name: Mapping[str, list[str]], annotations_by_name: Mapping[str, list[str]]
) -> dict[str, str]:
    """Map each image to the annotation of the same name, and raise if a name is ambiguous."""
    pairs = {}
    for name, images in images_by_name.items():
        annotations = annotations_by_name.get(name)
        if not annotations:
            continue
        if len(images) > 1 or len(annotations) > 1:
            raise InputError(
                f"Expected one mask for one image, found {format_list(annotations)} for "
                f"{format_list(images)}. Narrow the source's `images` or `masks` pattern, by a "
                "suffix or by a field such as {name} in both."
            )
        pairs[images[0]] = annotations[0]
    return pairs


def _strip_common_affixes(names: list[str]) -> list[str]:
    """Remove the words that all names start or end with, but never a number.

    >>> _strip_common_affixes(["mask_p1_01_gt", "mask_p1_02_gt"])
    ['1_01', '1_02']
    """
    word_lists = _strip_common_start([_WORD.findall(name) for name in names])
    backwards = _strip_common_start([words[::-1] for words in word_lists])
    return ["".join(reversed(words)) for words in backwards]


def _strip_common_start(word_lists: list[list[str]]) -> list[list[str]]:
    n_common = 0
    for nth_words in zip(*word_lists, strict=False):
        if len(set(nth_words)) > 1 or nth_words[0].isdigit():
            break
        n_common += 1
    return [words[n_common:] for words in word_lists]
