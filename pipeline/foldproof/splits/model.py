"""A split, with the samples that it was drawn from."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any

from foldproof.data.manifest.tables import Manifest
from foldproof.splits.episodes import Episodes
from foldproof.utils.hashing import hash_value

IN_NO_LIST = "in no list"
DRAFT = "draft"
# Domains that only the test part has: tested whole, or a camera that saw the test people.
EXTERNAL, UNSEEN = "external", "unseen"
# What is recorded of each sample. A change in any of them needs a new version.
SAMPLE_FIELDS = ("hash", "class", "domain", "declared group", "annotation", "own split", "status")


@dataclass
class Fold:
    """Parts are lists, not one label a sample, so that a leak can be stored and then caught."""

    train: list[str]
    val: list[str]
    test: list[str]
    withheld: dict[str, str] = field(default_factory=dict)
    # Domains that the protocol promises to keep out of the other parts, by part or as above.
    held_out: dict[str, list[str]] = field(default_factory=dict)
    episodes: Episodes | None = None
    # By part, the samples that are asked for. The rest of the part is the gallery.
    queries: dict[str, list[str]] = field(default_factory=dict)
    # Its `draw` and `shots`; or its `step`, its `domain` and the fold that it comes `after`.
    role: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """What few protocols have is left out elsewhere, so that it changes no fingerprint."""
        rare = {
            "episodes": self.episodes and vars(self.episodes),
            "queries": self.queries,
            "role": self.role,
        }
        content = {name: value for name, value in vars(self).items() if name not in rare}
        return content | {name: value for name, value in rare.items() if value}

    @property
    def needed_parts(self) -> tuple[str, ...]:
        return ("train", "test") if "shots" in self.role else tuple(self.parts)

    @property
    def parts(self) -> dict[str, list[str]]:
        return {"train": self.train, "val": self.val, "test": self.test}

    @property
    def counts(self) -> dict[str, int]:
        return {part: len(ids) for part, ids in self.parts.items()} | {
            "withheld": len(self.withheld)
        }


@dataclass
class Split:
    version: str
    parameters: dict[str, Any]
    samples: dict[str, list[str]]
    folds: dict[str, Fold]
    # Hashes of what the protocol read besides the manifest, such as list files.
    inputs: dict[str, str] = field(default_factory=dict)
    parent: str | None = None

    @cached_property
    def fingerprint(self) -> str:
        folds = {name: fold.to_json() for name, fold in self.folds.items()}
        return hash_value([self.parameters, self.inputs, self.samples, folds])

    def train_fingerprint(self, fold: str) -> str:
        """Covers the training and validation samples, and nothing of the test part."""
        if fold not in self._train_fingerprints:
            own = self.folds[fold]
            covered: list[Any] = [
                [[id_, self.samples.get(id_)] for id_ in ids] for ids in (own.train, own.val)
            ]
            covered += [own.episodes.before_testing()] if own.episodes else []
            covered += [own.queries["val"]] if own.queries else []
            covered += [self.train_fingerprint(own.role["after"])] if own.role.get("after") else []
            self._train_fingerprints[fold] = hash_value(covered)
        return self._train_fingerprints[fold]

    @cached_property
    def _train_fingerprints(self) -> dict[str, str]:
        return {}

    @property
    def has_episodes(self) -> bool:
        return any(fold.episodes for fold in self.folds.values())

    @property
    def final_folds(self) -> list[str]:
        """Those whose model no later step goes on from. They make the headline."""
        earlier = {fold.role.get("after") for fold in self.folds.values()}
        return [name for name in self.folds if name not in earlier]

    def seen_by(self, fold: str) -> list[str]:
        """All that the fold's model was trained or selected on."""
        own = self.folds[fold]
        before = self.seen_by(own.role["after"]) if own.role.get("after") else []
        return before + own.train + own.val

    def domain_counts(self, ids: list[str]) -> dict[str, int]:
        column = SAMPLE_FIELDS.index("domain")
        domains = map(itemgetter(column), map(self.samples.__getitem__, ids))
        return dict(sorted(Counter(domains).items()))


def sample_records(manifest: Manifest) -> dict[str, list[str]]:
    samples = manifest.by_id.assign(annotation=manifest.annotation.fingerprints)
    # The wording of a reason may change without changing the split.
    reasons = samples.unusable
    samples["status"] = reasons.map({why: why.partition(":")[0] for why in reasons.unique()})
    columns = ["sha", "class_name", "domain_id", "declared_group", "annotation", "split", "status"]
    return dict(zip(samples.index.tolist(), samples[columns].to_numpy().tolist(), strict=True))
