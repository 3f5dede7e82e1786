"""The `nnunet` format: a folder to use as nnUNet_raw, with one dataset for each fold.

nnU-Net fits its normalisation on all of imagesTr, so test cases are in imagesTs alone.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.files import MaskFile, is_volume, write_mask
from foldproof.data.manifest.tables import Manifest
from foldproof.data.modalities.volume.nifti import read_volume, write_volume
from foldproof.data.names import plain_file_names
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import (
    SharedFileWriter,
    files_by_id,
    refuse_episodes,
    require_annotation,
    write_groups,
)
from foldproof.utils.files import write_text
from foldproof.utils.parts import PARTS

_RESERVED_LABELS = ("background", "ignore")


def write(benchmark: Benchmark, out: Path) -> None:
    refuse_episodes(benchmark, "nnunet")
    require_annotation(benchmark, "nnunet", "masks")
    exporter = _DatasetExporter(benchmark)
    plain_fold_names = plain_file_names(list(benchmark.split.folds))
    for number, fold in enumerate(benchmark.split.folds, 1):
        root = out / f"Dataset{number:03}_{benchmark.name}-{plain_fold_names[fold]}"
        exporter.write_cases(fold, root)
        exporter.write_descriptions(fold, root)


class _DatasetExporter:
    """Writes each fold as one nnU-Net dataset. A case is nnU-Net's word for a sample."""

    def __init__(self, benchmark: Benchmark) -> None:
        manifest = benchmark.manifest
        self._benchmark = benchmark
        self._writer = SharedFileWriter()
        self._case_names = plain_file_names(manifest.samples.sample_id.tolist())
        self._suffix = manifest.modality.mask_suffix
        self._channels, self._files_per_case = manifest.modality.channel_files(manifest.members)
        self._labels = _class_labels(manifest)
        # nnU-Net wants ignored pixels to have the id right after the last class.
        self._ignore_id = len(self._labels)
        assert manifest.areas is not None
        if (manifest.areas.class_id == IGNORE_ID).any():
            self._labels["ignore"] = self._ignore_id

    def write_cases(self, fold: str, root: Path) -> None:
        """Write imagesTr/, labelsTr/, imagesTs/ and groups.csv."""
        modality = self._benchmark.manifest.modality
        ids_by_path: dict[str, str] = {}
        for part in PARTS:
            subset = self._benchmark.subset(fold, part)
            folder = "imagesTs" if part == "test" else "imagesTr"
            for sample_id, file in files_by_id(self._benchmark, subset).items():
                case = self._case_names[sample_id]
                # A split that allows the leak may have a sample in both training and validation.
                if f"{folder}/{case}_0000{self._suffix}" in ids_by_path:
                    continue
                for channel in range(self._files_per_case):
                    path = f"{folder}/{case}_{channel:04}{self._suffix}"
                    write_channel = partial(modality.export_channel, file, channel)
                    self._writer.write((file, channel), root / path, write_channel)
                    ids_by_path[path] = sample_id
                if part != "test":
                    mask = subset.mask_file(sample_id)
                    write_labels = partial(_write_labels, mask, self._ignore_id)
                    self._writer.write(mask, root / f"labelsTr/{case}{self._suffix}", write_labels)
        write_groups(root / "groups.csv", self._benchmark, ids_by_path)

    def write_descriptions(self, fold: str, root: Path) -> None:
        """Write dataset.json, and splits_final.json with the fold's own validation part."""
        parts = self._benchmark.split.folds[fold].parts
        dataset = {
            "channel_names": dict(enumerate(self._channels)),
            "labels": self._labels,
            "numTraining": len({*parts["train"], *parts["val"]}),
            "file_ending": self._suffix,
            "fold": fold,
            "train_fingerprint": self._benchmark.split.train_fingerprint(fold),
        }
        cases = {part: [self._case_names[id_] for id_ in parts[part]] for part in ("train", "val")}
        write_text(root / "dataset.json", json.dumps(dataset, indent=1) + "\n")
        write_text(root / "splits_final.json", json.dumps([cases], indent=1) + "\n")


def _class_labels(manifest: Manifest) -> dict[str, int]:
    """Return each class's id by name. nnU-Net wants class 0, and no other, called `background`."""
    names = [
        f"{name} {class_id}" if name in _RESERVED_LABELS else name
        for name, class_id in manifest.class_ids.items()
    ]
    return {name: class_id for class_id, name in enumerate(["background", *names[1:]])}


def _write_labels(mask: MaskFile, ignore_id: int, path: Path) -> None:
    """Write a copy of the mask in which ignored pixels have `ignore_id`."""
    class_ids = mask.read()
    class_ids = np.where(class_ids == IGNORE_ID, ignore_id, class_ids).astype(np.uint8)
    if is_volume(path.name):
        write_volume(path, read_volume(mask.path, header_only=True)._replace(voxels=class_ids))
    else:
        write_mask(path, class_ids)
