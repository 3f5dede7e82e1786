"""The three parts of a fold, and the names that people give them."""

from typing import Literal

Part = Literal["train", "val", "test"]
PARTS: tuple[Part, ...] = ("train", "val", "test")
PART_NAMES: dict[str, Part] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# The roles within a download's test part, in re-identification.
QUERY = "query"
TEST_ROLES = ("test", "gallery", QUERY)


def part_of(path: str) -> str:
    """The part that a path's folders name, if any does."""
    folders = path.lower().split("/")[:-1]
    return next((PART_NAMES[name] for name in folders if name in PART_NAMES), "")
