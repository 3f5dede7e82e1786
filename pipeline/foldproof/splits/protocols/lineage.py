"""Recognising an earlier split version's samples in today's data, under any name or encoding."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.ids import without_suffix
from foldproof.splits.model import SAMPLE_FIELDS, Split

_HASH, _CLASS, _DOMAIN = (SAMPLE_FIELDS.index(name) for name in ("hash", "class", "domain"))


@dataclass(frozen=True)
class EarlierVersion:
    """An earlier split, and what has become of its samples."""

    split: Split
    # For each of its samples that has changed or gone, today's ids of that sample.
    successors: Mapping[str, list[str]]
    # Its samples that are gone and could not be compared with the new ones.
    untraced: Collection[str]
    # Today's samples that match none of its samples, by class and domain.
    newcomers: Mapping[tuple[str, str], list[str]]

    def current_ids(self, ids: Collection[str]) -> list[str]:
        return [now for id_ in ids for now in self.successors.get(id_, [id_])]

    def suspects(self, ids: Collection[str]) -> list[str]:
        """Return the newcomers that might be an untraced sample among `ids`, in another form.

        They are those of its class and domain, or all of them if that pair has no samples today.
        """
        records = (self.split.samples[id_] for id_ in set(self.untraced).intersection(ids))
        cells = {(record[_CLASS], record[_DOMAIN]) for record in records}
        searched = cells if cells <= self.newcomers.keys() else self.newcomers
        return [id_ for cell in sorted(searched) for id_ in self.newcomers[cell]]


def trace_samples(split: Split, manifest: Manifest, store: Path | None) -> EarlierVersion:
    """Match each changed sample of `split` by its bytes, else by its picture, else by its name."""
    samples = manifest.by_id
    hashes = samples.sha.to_dict()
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
    copies: dict[str, list[str]] = {}
    if lost_hashes and unknown_hashes and store:
        copies = manifest.modality.find_copies(lost_hashes, unknown_hashes, store)
    successors = {
        id_: [now for same in (sha, *copies.get(sha, ())) if same for now in ids_with_hash[same]]
        for id_, sha in old.items()
    }

    # Files may have been numbered anew, so a name counts only where the content matched nothing.
    matched = {now for ids in successors.values() for now in ids}
    ids_with_stem = defaultdict(list)
    for id_ in sorted(new.keys() - matched):
        ids_with_stem[without_suffix(id_).casefold()].append(id_)
    for id_, ids in successors.items():
        ids += ids_with_stem[without_suffix(id_).casefold()]

    matched = {now for ids in successors.values() for now in ids}
    untraced = [
        id_ for id_, sha in old.items() if sha and not successors[id_] and sha not in copies
    ]
    return EarlierVersion(split, successors, untraced, _by_cell(samples, new.keys() - matched))


def _by_cell(samples: pd.DataFrame, ids: Collection[str]) -> dict[tuple[str, str], list[str]]:
    """Sort `ids` by class and domain. Every pair that has samples gets a list."""
    pairs = samples[["class_name", "domain_id"]]
    cells: dict[tuple[str, str], list[str]] = {
        cell: [] for cell in pairs.drop_duplicates().itertuples(index=False, name=None)
    }
    for id_, name, domain in pairs[pairs.index.isin(ids)].itertuples():
        cells[name, domain].append(id_)
    return cells
