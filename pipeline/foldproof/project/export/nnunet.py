"""`nnunet`: a folder to use as nnUNet_raw, with one dataset for each fold.

nnU-Net fits its normalisation on all of imagesTr, so test cases are in imagesTs alone.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.files import MaskFile, is_volume, write_mask
from foldproof.data.modalities.volume.nifti import read_volume, write_volume
from foldproof.data.names import plain_names
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import (
    Copier,
    refuse_episodes,
    require_annotation,
    write_groups,
)
from foldproof.utils.files import write_text
from foldproof.utils.parts import PARTS


def write(benchmark: Benchmark, out: Path) -> None:
    refuse_episodes(benchmark, "nnunet")
    manifest, copier = benchmark.manifest, Copier()
    require_annotation(benchmark, "nnunet", "masks")
    assert manifest.areas is not None
    cases, modality = plain_names(manifest.samples.sample_id.tolist()), manifest.modality
    ending = modality.mask_suffix
    channels, files_per_case = modality.channel_files(manifest.members)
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
                for at in range(files_per_case):
                    places[place := f"{folder}/{cases[id_]}_{at:04}{ending}"] = id_
                    write = partial(modality.export_channel, file, at)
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


def _write_labels(file: MaskFile, ignore: int, path: Path) -> None:
    ids = np.where((ids := file.read()) == IGNORE_ID, ignore, ids).astype(np.uint8)
    if is_volume(path.name):
        write_volume(path, read_volume(file.path, header_only=True)._replace(voxels=ids))
    else:
        write_mask(path, ids)
