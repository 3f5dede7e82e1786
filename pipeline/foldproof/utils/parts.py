"""The three parts of a fold (train, val and test), and the names that datasets use for them."""

from typing import Literal

Part = Literal["train", "val", "test"]
PARTS: tuple[Part, ...] = ("train", "val", "test")
PART_NAMES: dict[str, Part] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
# The roles within a download's test part, in re-identification.
QUERY = "query"
TEST_ROLES = ("test", "gallery", QUERY)


def part_of(path: str) -> str:
    """Return the part named by the first folder of `path` that names one, or "" if none does."""
    folders = path.lower().split("/")[:-1]
    return next((PART_NAMES[name] for name in folders if name in PART_NAMES), "")
