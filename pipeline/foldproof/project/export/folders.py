"""`folders`: <fold>/<part>/<class>/, as torchvision's ImageFolder reads it.

With masks it is <fold>/<part>/<domain>/images/ and masks/.
"""

from collections import defaultdict
from functools import partial
from pathlib import Path

from foldproof.data.annotations.masks.files import MaskFile
from foldproof.data.names import ordered_folder_names, plain_names
from foldproof.data.readers.ids import suffix_of
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import (
    Copier,
    refuse_episodes,
    subsets,
    write_groups,
)
from foldproof.project.results.saving import write_stamp
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list, safe_name


def write(benchmark: Benchmark, out: Path, by_domain: bool = False) -> None:
    refuse_episodes(benchmark, "folders")
    manifest, copier = benchmark.manifest, Copier()
    modality, annotation = manifest.modality, manifest.annotation
    has_masks = annotation.labels_pixels
    if not (has_masks or annotation.has_one_class):
        raise InputError(
            f"--format folders: expected classes or masks, found {annotation.name}. Use coco or yolo."
        )
    # People differ from part to part, so their folders cannot keep their ids.
    shares_classes = annotation.has_one_class and not annotation.classes_are_groups
    names = plain_names(manifest.samples.sample_id.tolist())
    classes = list(manifest.class_ids)
    class_folders = dict(zip(classes, map(safe_name, classes), strict=True))
    if shares_classes and not by_domain:
        class_folders = dict(zip(classes, ordered_folder_names(classes), strict=True))
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for subset in subsets(benchmark):
        root, ids = out / subset.fold_name, list(subset.samples)
        domains = {
            id_: safe_name(subset.domains[id_]) if by_domain or has_masks else "" for id_ in ids
        }
        # Tools that number classes by folder would shift their labels where one is missing.
        for domain in set(domains.values()) if shares_classes else ():
            for name in class_folders.values():
                (root / subset.part / domain / name).mkdir(parents=True)
        for id_, file in zip(ids, benchmark.raw_files(ids), strict=True):
            folder, sample = Path(_role(subset, id_), domains[id_]), subset.samples[id_]
            kind = "images" if has_masks else class_folders.get(sample.class_name, "distractor")
            place = folder / kind / (names[id_] + modality.export_suffix(file, sample, has_masks))
            copier.put(file, root / place, partial(modality.export_file, file, sample, has_masks))
            places[subset.fold_name][place.as_posix()] = id_
            if has_masks:
                mask = subset.mask_file(id_)
                path = root / folder / "masks" / (names[id_] + suffix_of(mask.path.name))
                copier.put(mask, path, partial(_copy_mask, mask))
        lacking = set(classes) - {sample.class_name for sample in subset.samples.values()}
        if lacking and ids and shares_classes:
            print(
                f"note: {subset.fold_name}/{subset.part} has no sample of {format_list(sorted(lacking))}. "
                "Their empty folders keep the class ids: give ImageFolder `allow_empty=True`."
            )
    for fold, own in places.items():
        write_stamp(out / fold, benchmark, fold)
        write_groups(out / fold / "groups.csv", benchmark, own)


def _role(subset: FoldSubset, sample_id: str) -> str:
    role = "query" if sample_id in subset.queries else "gallery"
    return f"{subset.part}/{role}" if subset.queries else subset.part


def _copy_mask(file: MaskFile, path: Path) -> None:
    file.verify()
    path.write_bytes(file.path.read_bytes())
