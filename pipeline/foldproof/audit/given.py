"""The split that the user already has, as lists or folders."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.ids import IdFinder, is_image, normalize_unicode
from foldproof.data.readers.lists import read_list
from foldproof.splits.model import IN_NO_LIST, Fold
from foldproof.utils.parts import PARTS, part_of


@dataclass
class GivenSplit:
    """`parts` has a key for each part that was given, and also holds names that fit no file."""

    parts: dict[str, list[str]] = field(default_factory=dict)
    ambiguous: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    masks: set[str] = field(default_factory=set)

    def fold(self, manifest: Manifest) -> Fold:
        samples = manifest.by_id
        broken = samples.unusable[samples.err != ""].to_dict()
        parts = [[id_ for id_ in self.parts.get(part, []) if id_ not in broken] for part in PARTS]
        unlisted = samples.index.difference([id_ for ids in parts for id_ in ids])
        return Fold(parts[0], parts[1], parts[2], dict.fromkeys(unlisted, IN_NO_LIST) | broken)


def read_given_split(
    root: Path,
    paths: Mapping[str, str],
    given: Mapping[str, Sequence[Path]],
    own_parts: Mapping[str, str] = {},
) -> GivenSplit:
    """`paths` are by id, and `given` maps parts to lists, folders, or tables of samples.

    For the other parts, a sample's own part counts, or else a folder that is named after one.
    """
    split, finder = GivenSplit(), IdFinder(paths.items())
    ids = {id_: own_parts.get(id_) or part_of(path) for id_, path in paths.items()}
    for part, places in given.items():
        members = split.parts[part] = []
        # A bare name in test.txt means the file in test/, even if train/ has one of that name.
        own = IdFinder((id_, paths[id_]) for id_ in ids if ids[id_] == part)
        for path in places:
            start = "" if path == root else normalize_unicode(f"{os.path.relpath(path, root)}/")
            inside = [id_ for id_ in ids if normalize_unicode(f"{paths[id_]}/").startswith(start)]
            if path.is_dir() or inside:
                members += inside
                continue
            listed = read_list(path, finder, part)
            members += [*listed.ids, *listed.missing.values()]
            for name in listed.ambiguous.values():
                if len(found := own.find(name)) == 1:
                    members += found
                else:
                    split.ambiguous.append(name)
            for id_, rest in zip(listed.ids, listed.rests, strict=True):
                if is_image(rest):
                    split.masks.update(finder.find(rest))
                else:
                    split.labels[id_] = rest
    taken = {id_ for members in split.parts.values() for id_ in members}
    split.masks -= taken
    for id_ in ids:
        if (part := ids[id_]) and part not in given and id_ not in taken and id_ not in split.masks:
            split.parts.setdefault(part, []).append(id_)
    return split
