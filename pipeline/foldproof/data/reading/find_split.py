"""Settle on one split, from the user's options or from all that the data itself states."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from foldproof.data.layouts.walk import RawFolder
from foldproof.data.reading.description import Description
from foldproof.data.reading.given_split import GivenSplit, SplitReader
from foldproof.data.reading.options import NONE, ReadOptions
from foldproof.data.reading.side_tables import SideTable
from foldproof.data.reading.split_sources import SplitSource, find_split_sources
from foldproof.utils.parts import PARTS, TEST_ROLES, Part
from foldproof.utils.text import format_list


def find_split(
    raw: RawFolder,
    samples: pd.DataFrame,
    description: Description,
    tables: Sequence[SideTable],
    options: ReadOptions,
) -> GivenSplit:
    """Return the split of the labelled `samples`, which has no parts if there is none."""
    samples = samples.assign(split=samples.split.replace(TEST_ROLES, "test"))
    reader = SplitReader(raw.root, samples, tables, options.part)
    own_parts = dict(zip(samples.sample_id, samples.split, strict=True))
    by_source = GivenSplit.of(description.own_split, own_parts)
    by_folder = reader.read_folders(_folder_source(raw.root, description.part_folders))
    by_path = [by_source, by_folder] if description.own_split else [by_folder, by_source]

    if options.parts:
        names = format_list(f"`{path.name}`" for paths in options.parts.values() for path in paths)
        split = reader.read(SplitSource(names, options.parts))
        split.is_explicit = True
        for other in by_path:
            split.fill_in(other, [part for part in PARTS if part not in options.parts])
        return split
    if options.part == NONE:
        return GivenSplit()
    is_stated = options.part or (options.recipe and by_source.parts)
    sources = [] if is_stated else find_split_sources(raw, tables, description.part_folders)
    split = _combine(reader, sources, by_path)
    if split.parts and "train" not in split.parts:
        # Some downloads list only what is held out.
        split.fill_in(GivenSplit("the rest for training", {"train": samples.sample_id.tolist()}))
    return split if len(split.parts) > 1 else GivenSplit(ambiguous=split.ambiguous)


def _folder_source(root: Path, part_folders: Mapping[str, Part]) -> SplitSource:
    locations: dict[Part, list[Path]] = {}
    for folder, part in sorted(part_folders.items(), key=lambda item: PARTS.index(item[1])):
        locations.setdefault(part, []).append(root / folder)
    names = dict.fromkeys(f"`{path.name}`" for paths in locations.values() for path in paths)
    return SplitSource(f"folders {format_list(names)}", locations)


def _combine(
    reader: SplitReader, sources: Sequence[SplitSource], by_path: Sequence[GivenSplit]
) -> GivenSplit:
    """Read the first statement of a split, and fill it in with those that do not contradict it.

    `by_path` are the splits that the samples' own paths and rows give.
    """
    split = GivenSplit()
    statements = [(source, reader.read(source)) for source in sources]
    _drop_tests_of_whole_domains([given for _, given in statements])
    statements += [(SplitSource(given.description, given.locations), given) for given in by_path]
    for position, (source, other) in enumerate(statements):
        disagreements = split.disagreements(other)
        is_contradicted = frozenset(("train", "test")) in disagreements
        # Lists often divide a folder train/ or test/ further, which is no other split.
        is_other_list = disagreements and position < len(sources)
        if is_contradicted or is_other_list:
            split.rivals.append((source, is_contradicted))
        if not is_contradicted:
            split.fill_in(other)
    if not split.parts:
        split.ambiguous = [name for _, other in statements for name in other.ambiguous]
    return split


def _drop_tests_of_whole_domains(splits: Sequence[GivenSplit]) -> None:
    """Drop the test lists if each holds all of one domain, to test on while the others train."""
    whole = [
        split
        for split in splits
        if "train" in split.parts
        and "val" in split.parts
        and set(split.parts.get("test", ())) == {*split.parts["train"], *split.parts["val"]}
    ]
    tested = [id_ for split in whole for id_ in split.parts["test"]]
    if len(whole) > 1 and len(set(tested)) == len(tested):
        for split in whole:
            del split.parts["test"], split.locations["test"]
