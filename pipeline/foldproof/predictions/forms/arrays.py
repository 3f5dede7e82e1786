"""Answers that are arrays: masks, class maps, volumes and vectors."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from foldproof.errors import InputError
from foldproof.masks.annotations import read_annotation
from foldproof.masks.files import is_volume, write_mask
from foldproof.predictions.forms.base import Form, Pairs
from foldproof.predictions.keys import Loose
from foldproof.readers.ids import is_image
from foldproof.tasks.exam import Exam
from foldproof.tasks.volume_segmentation import grid_of
from foldproof.text import safe_path, some_of
from foldproof.volumes import read_volume, write_volume


class ClassMapFiles(Form):
    wanted = "masks (<fold>/<id>.png)"
    saved_as = ".png"

    def holds_one(self, path: Path) -> bool:
        return is_image(path.name) or super().holds_one(path)

    def decoded(self, path: Path) -> Any:
        return read_annotation(path.read_bytes(), path.name).values

    def save(self, exam: Exam, answers: Pairs, folder: Path) -> None:
        for unit, ids in answers:
            write_mask(folder / f"{safe_path(unit.Index)}.png", ids)


class MaskFiles(ClassMapFiles):
    def decoded(self, path: Path) -> Any:
        return read_annotation(path.read_bytes(), path.name).as_seen()

    def save(self, exam: Exam, answers: Pairs, folder: Path) -> None:
        super().save(exam, ((unit, mask.astype(np.uint8) * 255) for unit, mask in answers), folder)


class VolumeFiles(Form):
    wanted = "masks (<fold>/<id>.nii.gz)"
    saved_as = ".nii.gz"

    def holds_one(self, path: Path) -> bool:
        return is_volume(path.name) or super().holds_one(path)

    def decoded(self, path: Path) -> Any:
        return read_volume(path)

    def save(self, exam: Exam, answers: Pairs, folder: Path) -> None:
        for unit, ids in answers:
            volume = grid_of(exam, unit.sample_id)._replace(voxels=ids)
            write_volume(folder / f"{safe_path(unit.Index)}.nii.gz", volume)


class VectorFiles(Form):
    wanted = "<fold>.npz, with `ids` and `vectors`,"
    saved_as = "vectors.npz"

    def read(self, path: Path, key: str) -> Iterable[Loose] | None:
        if path.suffix.lower() != ".npz" or "ids" not in (names := self.load(path).files):
            return super().read(path, key)
        with suppress(KeyError, InputError):
            ids, vectors = self.load(path, "ids"), self.load(path, "vectors")
            if ids.ndim == 1 and ids.shape == vectors.shape[:1]:
                return map(Loose, ids.tolist(), vectors, strict=True)
        raise InputError(
            f"{path}: expected `ids` as strings, not objects, and `vectors` with a row for each, "
            f"found {some_of(names)} in another form. Save `ids=list(ids), vectors=[N, length]`."
        )

    def save(self, exam: Exam, answers: Pairs, folder: Path) -> None:
        vectors = {unit.Index: vector for unit, vector in answers}
        np.savez(folder / self.saved_as, ids=list(vectors), vectors=list(vectors.values()))
