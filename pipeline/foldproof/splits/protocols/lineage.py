"""Recognise the samples of an earlier split in the current data, under any name or encoding."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.ids import without_suffix
from foldproof.splits.model import SAMPLE_FIELDS, Split

_HASH = SAMPLE_FIELDS.index("hash")
_CLASS = SAMPLE_FIELDS.index("class")
_DOMAIN = SAMPLE_FIELDS.index("domain")

# A class name and a domain.
type Cell = tuple[str, str]


@dataclass(frozen=True)
class EarlierVersion:
    """An earlier split, and what has become of its samples."""

    split: Split
    # For each of its samples that has changed or gone, the ids that the sample has today.
    successors: Mapping[str, list[str]]
    # Its samples that are gone and could not be compared with the new ones.
    untraced: Collection[str]
    # Today's samples that match none of its samples.
    newcomers: Mapping[Cell, list[str]]

    def current_ids(self, ids: Collection[str]) -> list[str]:
        """Translate ids of the earlier split into today's. Each may give none, one or several."""
        return [current_id for id_ in ids for current_id in self.successors.get(id_, [id_])]

    def suspects(self, ids: Collection[str]) -> list[str]:
        """Return the newcomers that might be an untraced sample among `ids`, in another form.

        They are those of its class and domain, or all of them if that pair has no samples today.
        """
        records = (self.split.samples[id_] for id_ in set(self.untraced).intersection(ids))
        cells = {(record[_CLASS], record[_DOMAIN]) for record in records}
        suspect_cells = cells if cells <= self.newcomers.keys() else self.newcomers
        return [id_ for cell in sorted(suspect_cells) for id_ in self.newcomers[cell]]


def trace_samples(split: Split, manifest: Manifest, store: Path | None) -> EarlierVersion:
    """Match each changed sample of `split` by its bytes, else by its picture, else by its name."""
    samples = manifest.by_id
    hashes = samples.sha.to_dict()
    # Both map ids to hashes, and leave out the samples that have kept their id and their bytes.
    old = {id_: row[_HASH] for id_, row in split.samples.items() if hashes.get(id_) != row[_HASH]}
    new = {
        id_: sha
        for id_, sha in hashes.items()
        if id_ not in split.samples or split.samples[id_][_HASH] != sha
    }

    ids_with_hash = defaultdict(list)
    for id_, sha in new.items():
        ids_with_hash[sha].append(id_)
    lost_hashes = set(old.values()) - ids_with_hash.keys() - {""}
    unknown_hashes = ids_with_hash.keys() - set(old.values()) - {""}
    # For each lost hash that could be compared, the new hashes that show the same picture.
    copies: dict[str, list[str]] = {}
    if lost_hashes and unknown_hashes and store:
        copies = manifest.modality.find_copies(lost_hashes, unknown_hashes, store)
    successors = {}
    for id_, sha in old.items():
        same_content = filter(None, (sha, *copies.get(sha, ())))
        successors[id_] = [new_id for match in same_content for new_id in ids_with_hash[match]]

    # Files may have been renumbered, so a name counts only where the content matched nothing.
    ids_with_stem = defaultdict(list)
    for id_ in sorted(_unmatched(new, successors)):
        ids_with_stem[without_suffix(id_).casefold()].append(id_)
    for id_, new_ids in successors.items():
        new_ids.extend(ids_with_stem[without_suffix(id_).casefold()])

    untraced = [
        id_ for id_, sha in old.items() if sha and not successors[id_] and sha not in copies
    ]
    newcomers = _group_by_cell(samples, _unmatched(new, successors))
    return EarlierVersion(split, successors, untraced, newcomers)


def _unmatched(new_ids: Collection[str], successors: Mapping[str, list[str]]) -> set[str]:
    return set(new_ids).difference(chain.from_iterable(successors.values()))


def _group_by_cell(samples: pd.DataFrame, ids: Collection[str]) -> dict[Cell, list[str]]:
    """Group `ids` by class and domain. Every pair that has samples gets a list, if an empty one."""
    pairs = samples[["class_name", "domain_id"]]
    cells: dict[Cell, list[str]] = {
        cell: [] for cell in pairs.drop_duplicates().itertuples(index=False, name=None)
    }
    for id_, class_name, domain in pairs[pairs.index.isin(ids)].itertuples():
        cells[class_name, domain].append(id_)
    return cells
