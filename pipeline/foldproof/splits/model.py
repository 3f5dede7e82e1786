"""A split as plain data: its folds, and a record of the samples that it was drawn from."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any

from foldproof.data.manifest.tables import Manifest
from foldproof.splits.episodes import Episodes
from foldproof.utils.hashing import hash_value

# The reason for withholding a sample that none of the user's list files names.
IN_NO_LIST = "in no list"
# The version that is not frozen, but drawn again whenever its inputs change.
DRAFT = "draft"
# Keys of `Fold.held_out` for domains that only the test part has, though it has others too.
EXTERNAL = "external"  # Tested whole.
UNSEEN = "unseen"  # A camera or a dataset, of which only the test people are used.
# What a split records of each sample. A change in any of them needs a new version.
SAMPLE_FIELDS = ("hash", "class", "domain", "declared group", "annotation", "own split", "status")


@dataclass
class Fold:
    """One division of the samples into the parts train, val and test.

    Each part is a list of ids, and not one label for each sample, so that a leak can be stored and
    then caught. The field names are stored, and hashed into fingerprints.
    """

    train: list[str]
    val: list[str]
    test: list[str]
    # The samples that are in no part, each with the reason.
    withheld: dict[str, str] = field(default_factory=dict)
    # The domains that the protocol promises to keep in one part, by part, EXTERNAL or UNSEEN.
    held_out: dict[str, list[str]] = field(default_factory=dict)
    episodes: Episodes | None = None
    # In re-identification, the query samples of each part. The rest of the part is the gallery.
    queries: dict[str, list[str]] = field(default_factory=dict)
    # The fold's place in a series. `few-shot-domains` sets "draw" and "shots", and
    # `domain-incremental` sets "step", "domain" and "after".
    role: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Return the fields. Unused optional ones are left out, so they change no fingerprint."""
        optional = {
            "episodes": vars(self.episodes) if self.episodes else None,
            "queries": self.queries,
            "role": self.role,
        }
        required = {name: value for name, value in vars(self).items() if name not in optional}
        return required | {name: value for name, value in optional.items() if value}

    @property
    def previous_fold(self) -> str | None:
        """Return the name of the fold whose model this one goes on training, if there is one."""
        return self.role.get("after")

    @property
    def required_parts(self) -> tuple[str, ...]:
        """Return the parts that must not be empty. A fold may train on all of its few shots."""
        return ("train", "test") if "shots" in self.role else tuple(self.parts)

    @property
    def parts(self) -> dict[str, list[str]]:
        return {"train": self.train, "val": self.val, "test": self.test}

    @property
    def counts(self) -> dict[str, int]:
        """Return the number of samples in each part, and the number withheld."""
        sizes = {part: len(ids) for part, ids in self.parts.items()}
        return sizes | {"withheld": len(self.withheld)}


@dataclass
class Split:
    """One version of a benchmark's folds, with all the inputs that they were drawn from."""

    version: str
    # The keys of `split` in params.yaml that decide the draw.
    parameters: dict[str, Any]
    # The SAMPLE_FIELDS of every sample, by id.
    samples: dict[str, list[str]]
    folds: dict[str, Fold]
    # Hashes of what the protocol read besides the manifest, such as list files.
    inputs: dict[str, str] = field(default_factory=dict)
    # The earlier version whose samples stayed in their parts.
    parent: str | None = None

    @cached_property
    def fingerprint(self) -> str:
        """Return a hash of the inputs and the folds."""
        folds = {name: fold.to_json() for name, fold in self.folds.items()}
        return hash_value([self.parameters, self.inputs, self.samples, folds])

    def train_fingerprint(self, fold: str) -> str:
        """Return a hash of a fold's training and validation data, and nothing of its test part."""
        if fold not in self._train_fingerprints:
            self._train_fingerprints[fold] = hash_value(self._training_inputs(self.folds[fold]))
        return self._train_fingerprints[fold]

    @cached_property
    def _train_fingerprints(self) -> dict[str, str]:
        return {}

    def _training_inputs(self, fold: Fold) -> list[Any]:
        inputs: list[Any] = [
            [[id_, self.samples.get(id_)] for id_ in fold.train],
            [[id_, self.samples.get(id_)] for id_ in fold.val],
        ]
        if fold.episodes:
            inputs.append(fold.episodes.without_test_part())
        if fold.queries:
            inputs.append(fold.queries["val"])
        if fold.previous_fold:
            inputs.append(self.train_fingerprint(fold.previous_fold))
        return inputs

    @property
    def has_episodes(self) -> bool:
        return any(fold.episodes for fold in self.folds.values())

    @property
    def final_folds(self) -> list[str]:
        """Return the folds whose model no later step trains further. They make the headline."""
        continued = {fold.previous_fold for fold in self.folds.values()}
        return [name for name in self.folds if name not in continued]

    def seen_by(self, fold: str) -> list[str]:
        """Return the ids that a fold's model is trained or selected on, earlier steps included."""
        step = self.folds[fold]
        seen_earlier = self.seen_by(step.previous_fold) if step.previous_fold else []
        return seen_earlier + step.train + step.val

    def domain_counts(self, ids: list[str]) -> dict[str, int]:
        """Count how many of `ids` each domain has."""
        column = SAMPLE_FIELDS.index("domain")
        domains = map(itemgetter(column), map(self.samples.__getitem__, ids))
        return dict(sorted(Counter(domains).items()))


def sample_records(manifest: Manifest) -> dict[str, list[str]]:
    """Return the SAMPLE_FIELDS of every sample in the manifest, by id."""
    samples = manifest.by_id.assign(annotation=manifest.annotation.fingerprints)
    # Only the start of a reason counts, so its wording may change without changing the split.
    statuses = {reason: reason.partition(":")[0] for reason in samples.unusable.unique()}
    samples["status"] = samples.unusable.map(statuses)
    columns = ["sha", "class_name", "domain_id", "declared_group", "annotation", "split", "status"]
    return dict(zip(samples.index.tolist(), samples[columns].to_numpy().tolist(), strict=True))
