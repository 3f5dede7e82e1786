"""`folders`: <fold>/<part>/<domain>/<class>/, or with masks <domain>/images/ and masks/."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from foldproof.benchmark import Benchmark
from foldproof.errors import InputError
from foldproof.export.shared import (
    Copier,
    copy_file,
    exams,
    refuse_episodes,
    write_decoded,
    write_groups,
)
from foldproof.masks.files import MaskFile
from foldproof.names import plain_names
from foldproof.predictions.model import write_stamp
from foldproof.readers.ids import suffix_of
from foldproof.tasks.exam import Exam
from foldproof.text import safe_name


def write(benchmark: Benchmark, out: Path) -> None:
    refuse_episodes(benchmark, "folders")
    manifest, copier = benchmark.manifest, Copier()
    if manifest.target == "boxes":
        raise InputError(
            "--format folders: expected classes or masks, found boxes. Use coco or yolo."
        )
    has_masks = manifest.target == "masks"
    is_redrawn = has_masks and manifest.medium_name == "image"
    names = plain_names(manifest.samples.sample_id.tolist())
    places: dict[str, dict[str, str]] = defaultdict(dict)
    for exam in exams(benchmark):
        root, ids = out / exam.fold_name, list(exam.samples)
        # Tools that number classes by folder would shift their labels where one is missing.
        for domain in set(exam.domains[ids]) if manifest.target == "classes" else ():
            for name in manifest.class_ids:
                (root / exam.part / safe_name(domain) / safe_name(name)).mkdir(parents=True)
        for id_, file in zip(ids, benchmark.raw_files(ids), strict=True):
            folder = Path(_role(exam, id_), safe_name(exam.domains[id_]))
            kind = (
                "images" if has_masks else safe_name(exam.samples[id_].class_name or "distractor")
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
    for fold, own in places.items():
        write_stamp(out / fold, benchmark, fold)
        write_groups(out / fold / "groups.csv", benchmark, own)


def _role(exam: Exam, sample_id: str) -> str:
    role = "query" if sample_id in exam.queries else "gallery"
    return f"{exam.part}/{role}" if exam.queries else exam.part


def _copy_mask(file: MaskFile, path: Path) -> None:
    file.verify()
    path.write_bytes(file.path.read_bytes())
