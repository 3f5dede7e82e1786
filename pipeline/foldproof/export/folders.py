"""`folders`: <fold>/<part>/<class>/, as torchvision's ImageFolder reads it.

With masks it is <fold>/<part>/<domain>/images/ and masks/.
"""

from collections import defaultdict
from functools import partial
from pathlib import Path

from foldproof.benchmark import Benchmark
from foldproof.errors import InputError
from foldproof.export.shared import (
    Copier,
    copy_file,
    exams,
    is_portable,
    refuse_episodes,
    write_decoded,
    write_groups,
)
from foldproof.masks.files import MaskFile
from foldproof.names import ordered_folder_names, plain_names
from foldproof.predictions.model import write_stamp
from foldproof.readers.ids import suffix_of
from foldproof.tasks.exam import Exam
from foldproof.text import safe_name, some_of


def write(benchmark: Benchmark, out: Path, by_domain: bool = False) -> None:
    refuse_episodes(benchmark, "folders")
    manifest, copier = benchmark.manifest, Copier()
    if manifest.target == "boxes":
        raise InputError(
            "--format folders: expected classes or masks, found boxes. Use coco or yolo."
        )
    has_masks = manifest.target == "masks"
    names = plain_names(manifest.samples.sample_id.tolist())
    classes = list(manifest.class_ids)
    class_folders = dict(zip(classes, map(safe_name, classes), strict=True))
    if manifest.target == "classes" and not by_domain:
        class_folders = dict(zip(classes, ordered_folder_names(classes), strict=True))
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for exam in exams(benchmark):
        root, ids = out / exam.fold_name, list(exam.samples)
        domains = {
            id_: safe_name(exam.domains[id_]) if by_domain or has_masks else "" for id_ in ids
        }
        # Tools that number classes by folder would shift their labels where one is missing.
        for domain in set(domains.values()) if manifest.target == "classes" else ():
            for name in class_folders.values():
                (root / exam.part / domain / name).mkdir(parents=True)
        for id_, file in zip(ids, benchmark.raw_files(ids), strict=True):
            folder, sample = Path(_role(exam, id_), domains[id_]), exam.samples[id_]
            kind = "images" if has_masks else class_folders.get(sample.class_name, "distractor")
            is_redrawn = manifest.medium_name == "image" and (
                has_masks or not is_portable(file, sample.mode)
            )
            suffix = manifest.medium.converted_suffix or suffix_of(file.path.name)
            place = folder / kind / (names[id_] + (".png" if is_redrawn else suffix))
            copier.put(
                file, root / place, partial(write_decoded if is_redrawn else copy_file, file)
            )
            places[exam.fold_name][place.as_posix()] = id_
            if has_masks:
                mask = exam.mask_file(id_)
                path = root / folder / "masks" / (names[id_] + suffix_of(mask.path.name))
                copier.put(mask, path, partial(_copy_mask, mask))
        lacking = set(classes) - {sample.class_name for sample in exam.samples.values()}
        if lacking and ids and manifest.target == "classes":
            print(
                f"note: {exam.fold_name}/{exam.part} has no sample of {some_of(sorted(lacking))}. "
                "Their empty folders keep the class ids: give ImageFolder `allow_empty=True`."
            )
    for fold, own in places.items():
        write_stamp(out / fold, benchmark, fold)
        write_groups(out / fold / "groups.csv", benchmark, own)


def _role(exam: Exam, sample_id: str) -> str:
    role = "query" if sample_id in exam.queries else "gallery"
    return f"{exam.part}/{role}" if exam.queries else exam.part


def _copy_mask(file: MaskFile, path: Path) -> None:
    file.verify()
    path.write_bytes(file.path.read_bytes())
