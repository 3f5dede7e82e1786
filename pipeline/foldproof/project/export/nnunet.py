"""`nnunet`: a folder to use as nnUNet_raw, with one dataset for each fold.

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
from foldproof.data.names import plain_names
from foldproof.data.raw_files import RawFile
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import Copier, refuse_episodes, write_decoded, write_groups
from foldproof.utils.errors import InputError
from foldproof.utils.files import write_text
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_list


def write(benchmark: Benchmark, out: Path) -> None:
    refuse_episodes(benchmark, "nnunet")
    manifest, copier = benchmark.manifest, Copier()
    if manifest.areas is None:
        raise InputError("--format nnunet: expected a dataset with masks, found none. Use another.")
    cases, is_3d = (
        plain_names(manifest.samples.sample_id.tolist()),
        manifest.modality_name == "volume",
    )
    ending, channels = (".nii.gz", _channels(manifest)) if is_3d else (".png", ["R", "G", "B"])
    # It wants the name `background` for 0, and ignored pixels right after the last class.
    names = [
        f"{n} {at}" if n in ("background", "ignore") else n for n, at in manifest.class_ids.items()
    ]
    labels = {name: at for at, name in enumerate(["background", *names[1:]])}
    ignore = len(labels)
    labels |= {"ignore": ignore} if (manifest.areas.class_id == IGNORE_ID).any() else {}
    titles = plain_names(list(benchmark.split.folds))
    for number, (name, fold) in enumerate(benchmark.split.folds.items(), 1):
        root, places = out / f"Dataset{number:03}_{benchmark.name}-{titles[name]}", {}
        for subset in (benchmark.subset(name, part) for part in PARTS):
            folder, ids = "imagesTs" if subset.part == "test" else "imagesTr", list(subset.samples)
            for id_, file in zip(ids, benchmark.raw_files(ids), strict=True):
                if f"{folder}/{cases[id_]}_0000{ending}" in places:
                    continue
                for at in range(len(channels) if is_3d else 1):
                    places[place := f"{folder}/{cases[id_]}_{at:04}{ending}"] = id_
                    write = (
                        partial(_write_channel, file, at) if is_3d else partial(write_decoded, file)
                    )
                    copier.put((file, at), root / place, write)
                if subset.part != "test":
                    mask, path = subset.mask_file(id_), root / f"labelsTr/{cases[id_]}{ending}"
                    copier.put(mask, path, partial(_write_labels, mask, ignore))
        dataset = {
            "channel_names": dict(enumerate(channels)),
            "labels": labels,
            "numTraining": len({*fold.train, *fold.val}),
            "file_ending": ending,
            "fold": name,
            "train_fingerprint": benchmark.split.train_fingerprint(name),
        }
        splits = [{part: [cases[id_] for id_ in fold.parts[part]] for part in ("train", "val")}]
        for file_name, content in (("dataset.json", dataset), ("splits_final.json", splits)):
            write_text(root / file_name, json.dumps(content, indent=1) + "\n")
        write_groups(root / "groups.csv", benchmark, places)


def _channels(manifest: Manifest) -> list[str]:
    """nnU-Net standardises each scan by itself under any name but CT."""
    if len(counts := sorted(set(manifest.members.channels))) > 1:
        raise InputError(
            f"--format nnunet: expected as many channels in every scan, found {format_list(counts)}."
        )
    return [f"channel{number}" for number in range(int(counts[0]))]


def _write_channel(file: RawFile, channel: int, path: Path) -> None:
    volume = read_volume(file.read())
    voxels = volume.voxels.reshape(*volume.voxels.shape[:3], -1)[..., channel]
    write_volume(path, volume._replace(voxels=voxels))


def _write_labels(file: MaskFile, ignore: int, path: Path) -> None:
    ids = np.where((ids := file.read()) == IGNORE_ID, ignore, ids).astype(np.uint8)
    if is_volume(path.name):
        write_volume(path, read_volume(file.path, header_only=True)._replace(voxels=ids))
    else:
        write_mask(path, ids)
