"""The `boxes` layout: images, with VOC's XML, YOLO's text, COCO's JSON or a table of boxes."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from foldproof.boxes import Marked
from foldproof.boxes.coco import coco_boxes
from foldproof.boxes.table import BoxConvention, read_box_table
from foldproof.boxes.voc import read_voc
from foldproof.boxes.yolo import NAME_FILES, read_names, read_yolo
from foldproof.errors import InputError
from foldproof.masks import IGNORED
from foldproof.parts import part_of
from foldproof.readers.ids import TABLE_SUFFIXES, suffix_of
from foldproof.sources.base import Found
from foldproof.sources.files import FilesSource, paired
from foldproof.sources.listings import Listing, coco_files
from foldproof.sources.patterns import Located, Match, Pattern, located
from foldproof.sources.walk import RawFolder
from foldproof.text import some_of

# An image and its annotation lie in folders that differ in these names alone.
_KIND_FOLDER = re.compile(r"(?i)(?<![^/])(images?|imgs?|jpegimages|labels?|annotations?|xmls?)/")


class _Read(NamedTuple):
    """`absent` stands for an image that no annotation names, where the format gives it one."""

    of: dict[str, tuple[str, Marked]]
    orphans: list[str]
    shared_files: list[str]
    classes: dict[str, int | None]
    absent: Marked | None = None


class BoxesSource(FilesSource):
    """The suffix of `boxes` says the format. `names` is YOLO's list of classes, or its file."""

    layout: Literal["boxes"] = "boxes"  # type: ignore[assignment]
    masks: None = None
    boxes: str
    convention: BoxConvention | None = None
    names: str | list[str] | None = None
    box_frame: Literal["upright", "stored"] | None = None

    def describe(self) -> str:
        return f"{self.images}, with boxes at {self.boxes}"

    def _annotated(
        self,
        found: Found,
        images: dict[str, Match],
        masks: dict[str, dict[str, Match]],
        raw: RawFolder,
        curated: Path,
    ) -> Found:
        files = located(self.boxes, "boxes", raw, curated)
        suffixes = {suffix_of(file.path.name) for file in files}
        if suffixes == {".json"}:
            read = _from_coco(files, images)
        elif suffixes <= set(TABLE_SUFFIXES):
            read = self._from_tables(files, images)
        elif suffixes in ({".xml"}, {".txt"}):
            read = self._one_for_each(images, raw, curated, suffixes == {".txt"})
        else:
            raise InputError(
                f"{raw.root}: expected .xml, .txt, .json or .csv files of one kind at "
                f"'{self.boxes}', found {some_of(sorted(suffixes))}. End `boxes` with a suffix."
            )
        mapped, entries = cache(self.mapped), []
        for entry in found.entries:
            name, marked = read.of.get(entry.rel_path, ("", read.absent))
            if marked:
                boxes = [box._replace(name=mapped(box.name)) for box in marked.boxes]
                marked = marked._replace(boxes=[box for box in boxes if box.name != IGNORED])
            part = entry.split or part_of(re.sub(r"\d+/", "/", entry.rel_path))
            entries.append(entry._replace(annotation=name, marks=marked, split=part))
        classes = {mapped(n): id_ for n, id_ in read.classes.items() if mapped(n) != IGNORED}
        return replace(
            found,
            entries=entries,
            target="boxes",
            orphans=read.orphans,
            shared_files=list(filter(None, read.shared_files)),
            classes=classes,
        )

    def _from_tables(self, files: list[Located], images: dict[str, Match]) -> _Read:
        listing = Listing[Marked](images)
        for file in files:
            for written, marked in read_box_table(file.path, self.convention).items():
                listing.add(file, written, marked)
        listing.require_any(files)
        return _Read(listing.of, listing.orphans, [f.in_raw for f in files], {}, Marked([]))

    def _one_for_each(
        self, images: dict[str, Match], raw: RawFolder, curated: Path, is_yolo: bool
    ) -> _Read:
        files = Pattern(self.boxes).matches(raw.files)
        own = paired(raw, "boxes", _without_kind_folders(images), _without_kind_folders(files))
        folders = {path.rpartition("/")[0] for path in own.values()} - {""}
        orphans = [
            path
            for path in sorted(files.keys() - own.values())
            if path.rpartition("/")[0] in folders and Path(path).name.lower() not in NAME_FILES
        ]
        if not is_yolo:
            return _Read({k: (v, read_voc(raw.root / v)) for k, v in own.items()}, orphans, [], {})
        names, shared = self._yolo_names(raw, curated)
        of = {image: (path, read_yolo(raw.root / path, names)) for image, path in own.items()}
        # YOLO leaves out the file of an image without objects, but not those of a whole folder.
        labelled = {image.rpartition("/")[0] for image in own}
        of |= {
            image: ("", Marked([]))
            for image in images.keys() - own.keys()
            if image.rpartition("/")[0] in labelled
        }
        return _Read(of, orphans, shared, dict.fromkeys(names.values()))

    def _yolo_names(self, raw: RawFolder, curated: Path) -> tuple[dict[int, str], list[str]]:
        if isinstance(self.names, list):
            return dict(enumerate(self.names)), []
        usual = [Located(raw.root / p, p) for p in raw.files if Path(p).name.lower() in NAME_FILES]
        files = located(self.names, "names", raw, curated) if self.names else usual
        lists = [read_names(file.path) for file in files]
        if any(names != lists[0] for names in lists):
            raise InputError(
                f"Expected one list of classes, found different ones in "
                f"{some_of(file.path for file in files)}. Name the right one with `names`."
            )
        return lists[0] if lists else {}, [file.in_raw for file in files]


def _from_coco(files: list[Located], images: dict[str, Match]) -> _Read:
    listing = Listing[Marked](images)
    classes: dict[str, int | None] = {}
    for file, coco in coco_files(files):
        classes = {name: id_ for id_, name in coco.categories.items()} | classes
        for image in coco.images:
            listing.add(file, image.file_name, coco_boxes(image, coco.categories, file.path))
    listing.require_any(files)
    return _Read(listing.of, listing.orphans, [file.in_raw for file in files], classes)


def _without_kind_folders(matches: dict[str, Match]) -> dict[str, Match]:
    return {p: m._replace(varying=_KIND_FOLDER.sub("", m.varying)) for p, m in matches.items()}
