"""The facts about a dataset that fit none of its tables. They are stored in manifest.json."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

from foldproof.data.modalities import DEFAULT_MODALITY
from foldproof.links.settings import PairVerdict

_CLASSES = "classes"
_IDENTITIES = "identities"


@dataclass(frozen=True)
class DatasetInfo:
    """What was learnt while reading a dataset. A field that is None does not apply, or not yet."""

    # The names of the levels of the domain hierarchy, outermost first.
    domain_levels: list[str]
    ignored_files: int = 0
    # Files of the samples' own modality that no source matches.
    ignored_images: list[str] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)
    modality: str = DEFAULT_MODALITY
    value_columns: list[str] = field(default_factory=list)
    annotation: str = _CLASSES
    # The hash of each raw file that several samples were read from, such as a table.
    shared_files: dict[str, str] = field(default_factory=dict)
    # Annotation files without a sample.
    orphan_masks: list[str] | None = None
    orphan_boxes: list[str] | None = None
    # The COCO category id of each class.
    category_ids: list[int] | None = None
    # What the curated tables say: the rows of groups.csv that name no sample, and pairs.csv.
    unknown_group_rows: list[str] = field(default_factory=list)
    verdicts: list[PairVerdict] = field(default_factory=list)

    # The `convert` stage fills in these.
    # The hash of each recording that was cut into windows.
    windowed_files: dict[str, str] = field(default_factory=dict)
    inverted_masks: list[str] | None = None
    # The ids of the samples with each finding's code.
    box_problems: dict[str, list[str]] | None = None

    # The `manifest` stage fills in these.
    settings_fingerprint: str = ""
    # Whether each search for links that applies to this dataset was switched on.
    searched: dict[str, bool] = field(default_factory=dict)
    # Pairs that look linked, though they are declared to be in different groups.
    contradictions: list[list[str]] = field(default_factory=list)
    # How the dataset falls short of the counts under `expect`.
    shortfalls: list[str] = field(default_factory=list)
    # For each domain, the figures of `Modality.profile`.
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Return the stored form. Results name its hash, so its keys and their order are fixed."""
        content: dict[str, Any] = {
            "domain_levels": self.domain_levels,
            "ignored_files": self.ignored_files,
            "ignored_images": self.ignored_images,
            "unused_columns": self.unused_columns,
            "medium": None if self.modality == DEFAULT_MODALITY else self.modality,
            "value_columns": self.value_columns or None,
            "identities": self.annotation == _IDENTITIES or None,
            **({"shared_files": self.shared_files} if self.shared_files else {}),
            "target": None if self.annotation in (_CLASSES, _IDENTITIES) else self.annotation,
            "orphan_masks": self.orphan_masks,
            "orphan_boxes": self.orphan_boxes,
            "category_ids": self.category_ids,
            "unknown_group_rows": self.unknown_group_rows,
            "verdicts": self.verdicts,
        }
        content |= {
            "shared_files": self.shared_files | self.windowed_files or None,
            "inverted_masks": self.inverted_masks,
            "box_problems": self.box_problems,
            "settings": self.settings_fingerprint,
            "searched": self.searched,
            "contradictions": self.contradictions,
            "shortfalls": self.shortfalls,
            "profiles": self.profiles,
        }
        return {key: value for key, value in content.items() if value is not None}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """Read the stored form, as this or any earlier release wrote it."""
        names = {attribute.name for attribute in fields(cls)}
        values = {key: value for key, value in content.items() if key in names}
        # The stored form tells the two kinds of file apart only by the position of their key.
        keys = list(content)
        if "shared_files" in keys[keys.index("verdicts") :]:
            values["windowed_files"] = values.pop("shared_files")
        # Release 0.1.0 stored no `target`.
        annotation = content.get("target", "masks" if "orphan_masks" in content else _CLASSES)
        if content.get("identities") and annotation == _CLASSES:
            annotation = _IDENTITIES
        values |= {
            "modality": content.get("medium", DEFAULT_MODALITY),
            "annotation": annotation,
            "verdicts": [PairVerdict(*verdict) for verdict in content["verdicts"]],
            "settings_fingerprint": content.get("settings", ""),
        }
        return cls(**values)
