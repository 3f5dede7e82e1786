"""A dataset between the `convert` and `manifest` stages, which is stored as labels.json."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from foldproof.data.annotations import get_annotation
from foldproof.data.fields.judge import RoleName
from foldproof.data.fields.undeclared import FieldRole
from foldproof.data.manifest.info import DatasetInfo
from foldproof.data.modalities import get_modality
from foldproof.data.modalities.base import Modality
from foldproof.utils.files import read_json, write_json
lazy from foldproof.data.annotations.base import Annotation


@dataclass(frozen=True)
class LabelledSamples:
    """The samples with their classes and declared groups, before any search for links."""

    samples: pd.DataFrame
    classes: pd.DataFrame
    info: DatasetInfo
    # Converted masks add `areas`, and converted boxes add `boxes`.
    areas: pd.DataFrame | None = None
    boxes: pd.DataFrame | None = None
    # What the unused columns and the pieces of the paths turned out to be. It is not stored.
    field_roles: Sequence[FieldRole] = ()

    @property
    def modality(self) -> Modality:
        return get_modality(self.info.modality)

    @property
    def annotation(self) -> Annotation:
        return get_annotation(self.info.annotation)

    def found(self, role: RoleName) -> list[FieldRole]:
        """Return the fields that have `role` without having been declared."""
        return [field for field in self.field_roles if field.role == role and not field.is_declared]

    def write(self, folder: Path) -> None:
        tables = {
            name: table.to_dict("list")
            for name, table in vars(self).items()
            if isinstance(table, pd.DataFrame)
        }
        write_json(folder / "labels.json", {"notes": self.info.to_json(), **tables}, indent=None)

    @classmethod
    def read(cls, folder: Path) -> Self:
        stored = read_json(folder / "labels.json")
        info = DatasetInfo.from_json(stored.pop("notes"))
        return cls(info=info, **{name: pd.DataFrame(table) for name, table in stored.items()})
