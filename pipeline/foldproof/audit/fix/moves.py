"""A plan as the writers see it: by the samples that the user's files and rows hold."""

from collections.abc import Collection
from dataclasses import dataclass

from foldproof.audit.fix.plan import FixPlan
from foldproof.data.modalities.signal.settings import WINDOW_NUMBER
from foldproof.data.reading.reader import Reading


@dataclass(frozen=True)
class Moves:
    """The parts of each sample before the fix, and its one part after it."""

    old: dict[str, set[str]]
    new: dict[str, str]

    @classmethod
    def of(cls, reading: Reading, plan: FixPlan) -> Moves:
        stored = set(reading.labels.samples.sample_id)
        new = {stored_id(id_, stored): part for id_, part in plan.parts.items()}
        return cls(stored_parts(reading), new)

    def is_dropped(self, sample_id: str) -> bool:
        return sample_id in self.old and sample_id not in self.new

    def moved(self) -> set[str]:
        """Return the samples that go to a part that they were not in."""
        return {id_ for id_, part in self.new.items() if part not in self.old.get(id_, (part,))}


def stored_id(sample_id: str, stored: Collection[str]) -> str:
    """Return the id of the recording that a window was cut from, and any other id as it is."""
    return sample_id if sample_id in stored else WINDOW_NUMBER.sub("", sample_id)


def stored_parts(reading: Reading) -> dict[str, set[str]]:
    """Return the parts of each file or row that has any."""
    stored = set(reading.labels.samples.sample_id)
    return {stored_id(id_, stored): set(own) for id_, own in reading.split.parts_by_id().items()}


def sample_paths(reading: Reading) -> dict[str, str]:
    """Return the path of each sample that is a file."""
    samples = reading.labels.samples
    files = samples[samples.content.isna()]
    return dict(zip(files.sample_id, files.rel_path, strict=True))
