"""The `boxes` layout: images, with VOC's XML, YOLO's text, COCO's JSON or a table of boxes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from posixpath import dirname
from typing import Literal, NamedTuple

from foldproof.data.annotations.boxes import ImageBoxes
from foldproof.data.annotations.boxes.coco import coco_boxes
from foldproof.data.annotations.boxes.table import BoxConvention, read_box_table
from foldproof.data.annotations.boxes.voc import read_voc
from foldproof.data.annotations.boxes.yolo import NAME_FILES, read_names, read_yolo
from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.layouts.base import ONE_DOMAIN, Entry, SourceContents
from foldproof.data.layouts.files import FilesSource, paired
from foldproof.data.layouts.listings import Listing, coco_files
from foldproof.data.layouts.patterns import Located, Match, Pattern, located
from foldproof.data.layouts.roles import ORIGINAL_ID, id_column
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.readers.ids import TABLE_SUFFIXES, suffix_of
from foldproof.data.readers.tables import SYNONYMS
from foldproof.utils.errors import InputError
from foldproof.utils.parts import part_of
from foldproof.utils.text import format_list

# An image and its annotation lie in folders that differ in these names alone.
_KIND_FOLDER = re.compile(r"(?i)(?<![^/])(images?|imgs?|jpegimages|labels?|annotations?|xmls?)/")


class _Read(NamedTuple):
    """`omits_empty` says that the format need not name an image without objects."""

    of: dict[str, tuple[str, ImageBoxes]]
    orphans: list[str]
    shared_files: list[str]
    classes: dict[str, int | None]
    omits_empty: bool = False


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
        found: SourceContents,
        images: dict[str, Match],
        masks: dict[str, dict[str, Match]],
        raw: RawFolder,
        curated: Path,
    ) -> SourceContents:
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
                f"'{self.boxes}', found {format_list(sorted(suffixes))}. End `boxes` with a suffix."
            )
        marks = {image: marked for image, (_, marked) in read.of.items()}
        self.require_known(
            {*read.classes, *(b.name for each in marks.values() for b in each.boxes)}
        )
        # An image without objects may be left out, but not all those of a folder.
        labelled = {dirname(image) for image in marks} if read.omits_empty else set()
        mapped, entries = cache(self.mapped), []
        for entry in found.entries:
            absent = ImageBoxes([]) if dirname(entry.rel_path) in labelled else None
            name, marked = read.of.get(entry.rel_path, ("", absent))
            if marked:
                boxes = [box._replace(name=mapped(box.name)) for box in marked.boxes]
                marked = marked._replace(boxes=[box for box in boxes if box.name != IGNORE_NAME])
            entries.append(
                _with_roles(entry, marked.cells if marked else {})._replace(
                    annotation=name, annotation_data=marked
                )
            )
        columns = {name for each in marks.values() for name in each.cells}
        classes = {mapped(n): id_ for n, id_ in read.classes.items() if mapped(n) != IGNORE_NAME}
        return replace(
            found,
            entries=entries,
            annotation="boxes",
            orphans=read.orphans,
            shared_files=list(filter(None, read.shared_files)),
            classes=classes,
            unused_fields=sorted(columns - {*SYNONYMS["group"], "split", "domain"}),
        )

    def _from_tables(self, files: list[Located], images: dict[str, Match]) -> _Read:
        listing = Listing[ImageBoxes](images)
        for file in files:
            for written, marked in read_box_table(file.path, self.convention).items():
                listing.add(file, written, marked)
        listing.require_any(files)
        return _Read(listing.of, listing.orphans, [f.in_raw for f in files], {}, omits_empty=True)

    def _one_for_each(
        self, images: dict[str, Match], raw: RawFolder, curated: Path, is_yolo: bool
    ) -> _Read:
        files = Pattern(self.boxes).matches(raw.files)
        own = paired(raw, "boxes", _without_kind_folders(images), _without_kind_folders(files))
        folders, stems = set(map(dirname, own.values())) - {""}, {Path(p).stem for p in images}
        orphans = [
            path
            for path in sorted(files.keys() - own.values())
            if (dirname(path) in folders or Path(path).stem in stems)
            and Path(path).name.lower() not in NAME_FILES
        ]
        if not is_yolo:
            return _Read({k: (v, read_voc(raw.root / v)) for k, v in own.items()}, orphans, [], {})
        names, shared = self._yolo_names(raw, curated)
        of = {image: (path, read_yolo(raw.root / path, names)) for image, path in own.items()}
        # Without names, a class keeps its number, even where a lower one is never used.
        used = (int(box.name) + 1 for _, each in of.values() for box in each.boxes)
        classes = names.values() or map(str, range(max(used, default=0)))
        return _Read(of, orphans, shared, dict.fromkeys(classes), omits_empty=True)

    def _yolo_names(self, raw: RawFolder, curated: Path) -> tuple[dict[int, str], list[str]]:
        if isinstance(self.names, list):
            return dict(enumerate(self.names)), []
        usual = [Located(raw.root / p, p) for p in raw.files if Path(p).name.lower() in NAME_FILES]
        files = located(self.names, "names", raw, curated) if self.names else usual
        lists = [read_names(file.path) for file in files]
        if any(names != lists[0] for names in lists):
            raise InputError(
                f"Expected one list of classes, found different ones in "
                f"{format_list(file.path for file in files)}. Name the right one with `names`."
            )
        return lists[0] if lists else {}, [file.in_raw for file in files]


def _with_roles(entry: Entry, cells: Mapping[str, str]) -> Entry:
    """What a table of boxes says of an image, and what its path does."""
    group_ids = {id_column(name): cells[name] for name in SYNONYMS["group"] if name in cells}
    # Roboflow names the variants that it makes of a picture after that picture.
    if variant := re.fullmatch(r"(.+)\.rf\.\w+", Path(entry.rel_path).stem):
        group_ids[ORIGINAL_ID] = variant[1]
    is_placed = entry.domain != (ONE_DOMAIN,) or not cells.get("domain")
    return entry._replace(
        group_ids={**group_ids, **entry.group_ids},
        domain=entry.domain if is_placed else (cells["domain"].replace("/", "_"),),
        split=entry.split or cells.get("split") or part_of(re.sub(r"\d+/", "/", entry.rel_path)),
    )


def _from_coco(files: list[Located], images: dict[str, Match]) -> _Read:
    listing = Listing[ImageBoxes](images)
    classes: dict[str, int | None] = {}
    for file, coco in coco_files(files):
        classes = {name: id_ for id_, name in coco.categories.items()} | classes
        for image in coco.images:
            listing.add(file, image.file_name, coco_boxes(image, coco.categories, file.path))
    listing.require_any(files)
    return _Read(listing.of, listing.orphans, [file.in_raw for file in files], classes)


def _without_kind_folders(matches: dict[str, Match]) -> dict[str, Match]:
    return {p: m._replace(varying=_KIND_FOLDER.sub("", m.varying)) for p, m in matches.items()}
