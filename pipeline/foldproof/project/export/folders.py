"""The `folders` format: <fold>/<part>/<class>/, as torchvision's ImageFolder reads it.

With masks it is <fold>/<part>/<domain>/images/ and masks/.
"""

from functools import partial
from pathlib import Path

from foldproof.data.annotations.masks.files import MaskFile
from foldproof.data.names import ordered_folder_names, plain_file_names
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import suffix_of
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.shared import (
    SharedFileWriter,
    files_by_id,
    refuse_episodes,
    write_groups,
)
from foldproof.project.results.saving import write_stamp
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_list, safe_name


def write(benchmark: Benchmark, out: Path, by_domain: bool = False) -> None:
    refuse_episodes(benchmark, "folders")
    annotation = benchmark.manifest.annotation
    if not (annotation.labels_pixels or annotation.one_class_per_sample):
        raise InputError(
            f"--format folders: expected classes or masks, found {annotation.name}. "
            "Use coco or yolo."
        )
    exporter = _FolderExporter(benchmark, by_domain)
    for fold in benchmark.split.folds:
        ids_by_path: dict[str, str] = {}
        for part in PARTS:
            ids_by_path |= exporter.write_part(benchmark.subset(fold, part), out / fold)
        write_stamp(out / fold, benchmark, fold)
        write_groups(out / fold / "groups.csv", benchmark, ids_by_path)


class _FolderExporter:
    """Writes the parts of every fold, with the same names for files and classes in all of them."""

    def __init__(self, benchmark: Benchmark, by_domain: bool) -> None:
        manifest = benchmark.manifest
        annotation = manifest.annotation
        self._benchmark = benchmark
        self._writer = SharedFileWriter()
        self._stems = plain_file_names(manifest.samples.sample_id.tolist())
        self._has_masks = annotation.labels_pixels
        self._has_domain_folders = by_domain or self._has_masks
        # In re-identification each part has other people, so folders cannot keep the class ids.
        self._parts_share_classes = (
            annotation.one_class_per_sample and not annotation.classes_are_groups
        )
        classes = list(manifest.class_ids)
        if self._parts_share_classes and not by_domain:
            folder_names = ordered_folder_names(classes)
        else:
            folder_names = [safe_name(name) for name in classes]
        self._class_folders = dict(zip(classes, folder_names, strict=True))

    def write_part(self, subset: FoldSubset, root: Path) -> dict[str, str]:
        """Write one part below `root`, and return the sample id for each path relative to it."""
        if self._parts_share_classes:
            self._make_class_folders(subset, root)
        ids_by_path = {}
        for sample_id, file in files_by_id(self._benchmark, subset).items():
            path = self._write_sample(subset, sample_id, file, root)
            ids_by_path[path.as_posix()] = sample_id
        return ids_by_path

    def _make_class_folders(self, subset: FoldSubset, root: Path) -> None:
        """Give every class a folder, since tools that number folders would shift their labels."""
        for domain in {self._domain_folder(subset, sample_id) for sample_id in subset.samples}:
            for class_folder in self._class_folders.values():
                (root / subset.part / domain / class_folder).mkdir(parents=True)
        present = {sample.class_name for sample in subset.samples.values()}
        missing = sorted(self._class_folders.keys() - present)
        if missing and subset.samples:
            print(
                f"note: {subset.fold_name}/{subset.part} has no sample of {format_list(missing)}. "
                "Their empty folders keep the class ids: give ImageFolder `allow_empty=True`."
            )

    def _write_sample(self, subset: FoldSubset, sample_id: str, file: RawFile, root: Path) -> Path:
        """Write a sample and any mask, and return the sample's path relative to `root`."""
        modality = subset.manifest.modality
        sample = subset.samples[sample_id]
        stem = self._stems[sample_id]
        folder = _part_folder(subset, sample_id) / self._domain_folder(subset, sample_id)
        if self._has_masks:
            subfolder = "images"
        else:
            subfolder = self._class_folders.get(sample.class_name, "distractor")
        path = folder / subfolder / (stem + modality.export_suffix(file, sample, self._has_masks))
        write_sample = partial(modality.export_file, file, sample, self._has_masks)
        self._writer.write(file, root / path, write_sample)
        if self._has_masks:
            mask = subset.mask_file(sample_id)
            mask_path = folder / "masks" / (stem + suffix_of(mask.path.name))
            self._writer.write(mask, root / mask_path, partial(_copy_mask, mask))
        return path

    def _domain_folder(self, subset: FoldSubset, sample_id: str) -> str:
        return safe_name(subset.domains[sample_id]) if self._has_domain_folders else ""


def _part_folder(subset: FoldSubset, sample_id: str) -> Path:
    """Return the part's folder, which re-identification divides into query/ and gallery/."""
    if not subset.queries:
        return Path(subset.part)
    return Path(subset.part, "query" if sample_id in subset.queries else "gallery")


def _copy_mask(mask: MaskFile, path: Path) -> None:
    mask.verify()
    path.write_bytes(mask.path.read_bytes())
