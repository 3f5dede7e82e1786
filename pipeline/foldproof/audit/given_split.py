"""Read the split that the user already has, from folders, list files or tables."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.ids import IdFinder, is_image, normalize_unicode
from foldproof.data.readers.lists import ListContents, read_list
from foldproof.splits.model import IN_NO_LIST, Fold
from foldproof.utils.parts import PARTS, part_of

# For each part that the user named, as with --train, its folders, list files or tables.
type PartPaths = Mapping[str, Sequence[Path]]


@dataclass
class GivenSplit:
    """The user's split, and what its list files say besides."""

    # The ids in each part that was given, and the listed names that fit no file.
    parts: dict[str, list[str]] = field(default_factory=dict)
    # Listed names that fit several files.
    ambiguous: list[str] = field(default_factory=list)
    # From lines of the form `path label`, the label of each id.
    labels: dict[str, str] = field(default_factory=dict)
    # From lines of the form `image mask`, the ids of the files that are masks.
    masks: set[str] = field(default_factory=set)

    def to_fold(self, manifest: Manifest) -> Fold:
        """Return the split as a fold, which withholds broken files and those in no part."""
        samples = manifest.by_id
        broken = samples.unusable[samples.err != ""].to_dict()
        train, val, test = (
            [sample_id for sample_id in self.parts.get(part, []) if sample_id not in broken]
            for part in PARTS
        )
        unlisted = samples.index.difference(train + val + test)
        return Fold(train, val, test, dict.fromkeys(unlisted, IN_NO_LIST) | broken)

    def add_list(
        self, part: str, listed: ListContents, finder: IdFinder, part_finder: IdFinder
    ) -> None:
        """Add the lines of a list file to `part`.

        `finder` knows every sample, and `part_finder` those that belong to `part` by default.
        """
        self.parts[part] += [*listed.ids, *listed.missing.values()]
        for name in listed.ambiguous.values():
            # A bare name in test.txt means the file in test/, even if train/ has one of that name.
            ids = part_finder.find(name)
            if len(ids) == 1:
                self.parts[part] += ids
            else:
                self.ambiguous.append(name)
        for sample_id, remainder in zip(listed.ids, listed.remainders, strict=True):
            if is_image(remainder):
                self.masks.update(finder.find(remainder))
            else:
                self.labels[sample_id] = remainder


def read_given_split(
    root: Path,
    path_by_id: Mapping[str, str],
    part_paths: PartPaths,
    declared_parts: Mapping[str, str] = {},
) -> GivenSplit:
    """Assign the samples, whose paths start at `root`, to parts.

    A part that is not in `part_paths` gets the remaining samples that belong to it by default:
    by `declared_parts`, which is keyed by id, or else by a folder that is named after the part.
    """
    split = GivenSplit()
    finder = IdFinder(path_by_id.items())
    default_parts = {
        sample_id: declared_parts.get(sample_id) or part_of(path)
        for sample_id, path in path_by_id.items()
    }
    for part, locations in part_paths.items():
        split.parts[part] = []
        part_finder = IdFinder(
            (sample_id, path)
            for sample_id, path in path_by_id.items()
            if default_parts[sample_id] == part
        )
        for location in locations:
            ids = _ids_stored_in(location, root, path_by_id)
            if ids or location.is_dir():
                split.parts[part] += ids
            else:
                split.add_list(part, read_list(location, finder, part), finder, part_finder)

    assigned = {sample_id for ids in split.parts.values() for sample_id in ids}
    split.masks -= assigned
    for sample_id, part in default_parts.items():
        is_remaining = sample_id not in assigned and sample_id not in split.masks
        if part and part not in part_paths and is_remaining:
            split.parts.setdefault(part, []).append(sample_id)
    return split


def _ids_stored_in(location: Path, root: Path, path_by_id: Mapping[str, str]) -> list[str]:
    """Return the samples that lie below a folder, or that are the rows of a table."""
    prefix = "" if location == root else normalize_unicode(f"{os.path.relpath(location, root)}/")
    return [
        sample_id
        for sample_id, path in path_by_id.items()
        if normalize_unicode(f"{path}/").startswith(prefix)
    ]
