"""The `boxes` layout: images, with VOC's XML, YOLO's text, COCO's JSON or a table of boxes."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from posixpath import dirname
from typing import Literal

from foldproof.data.annotations.boxes import ImageBoxes
from foldproof.data.annotations.boxes.coco import read_coco_boxes
from foldproof.data.annotations.boxes.table import BoxConvention, read_box_table
from foldproof.data.annotations.boxes.voc import read_voc
from foldproof.data.annotations.boxes.yolo import (
    NAME_FILES,
    YoloLine,
    parse_boxes,
    read_class_names,
    read_yolo_lines,
)
from foldproof.data.annotations.boxes.yolo_rows import (
    BOX_LENGTH,
    LongRows,
    PoseDeclaration,
    detect_long_rows,
    find_pose_declarations,
)
from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.layouts.annotation_index import (
    AnnotationIndex,
    ImageAnnotation,
    read_coco_files,
)
from foldproof.data.layouts.base import ONE_DOMAIN, Entry, SourceContents
from foldproof.data.layouts.files import FilesSource, MatchedFiles
from foldproof.data.layouts.lookup import SourceFile, find_source_files, raw_paths_of
from foldproof.data.layouts.pairing import pair_with_images
from foldproof.data.layouts.path_fields import ORIGINAL, original_of
from foldproof.data.layouts.patterns import Match, Pattern
from foldproof.data.layouts.roles import id_column
from foldproof.data.readers.ids import TABLE_SUFFIXES, suffix_of
from foldproof.data.readers.tables import SYNONYMS
from foldproof.utils.errors import InputError
from foldproof.utils.parts import part_of
from foldproof.utils.text import format_list

# Folders named for the kind of file in them. The paths of an image and of its annotation usually
# differ in these alone.
_KIND_FOLDER = re.compile(r"(?i)(?<![^/])(images?|imgs?|jpegimages|labels?|annotations?|xmls?)/")
# The columns of a table of boxes that say something about the image.
_COLUMNS_WITH_ROLES = {*SYNONYMS["group"], "split", "domain"}


@dataclass(frozen=True)
class _BoxAnnotations:
    """What a source's annotation files hold, whatever their format."""

    by_image: dict[str, ImageAnnotation[ImageBoxes]]
    # Annotations that belong to no image.
    orphans: list[str]
    # Raw files that concern many images, such as COCO's JSON or YOLO's list of classes.
    shared_files: list[str] = field(default_factory=list)
    # The classes that the files declare, each with its COCO id if it has one.
    classes: dict[str, int | None] = field(default_factory=dict)
    # Whether the format may leave out an image that has no objects.
    omits_empty_images: bool = False


class BoxesSource(FilesSource):
    """A source of images with bounding boxes."""

    layout: Literal["boxes"] = "boxes"  # type: ignore[assignment]
    """Each sample is an image, with bounding boxes in VOC's XML, YOLO's text, COCO's JSON or a
    table."""

    masks: None = None
    """A source with boxes cannot also have masks. Make a dataset of each."""

    boxes: str
    """The annotation files, as a pattern or as one raw or curated file. The suffix gives the
    format. `.xml` is VOC, which counts pixels from 1 and includes both ends. `.json` is COCO: x,
    y, width and height. `.txt` is YOLO: a normalised centre and size, perhaps with key
    points, or a polygon or an oriented box. A table has a row for each box, with `path` and
    `class`, and perhaps `patient`, `domain` and `split`. An image without an annotation is
    withheld, except that with YOLO or a table it has no objects if others in its folder are
    annotated."""

    convention: BoxConvention | None = None
    """What the four numbers of each box mean. A table of boxes needs it."""

    names: str | list[str] | None = None
    """YOLO's classes in the order of their numbers, as a list or as a file. The default is any
    `data.yaml`, `data.yml`, `dataset.yaml`, `classes.txt`, `classes.names` or `obj.names` in the
    raw folder, or else any YAML file there with `kpt_shape`. Without one, each class is named by
    its number."""

    long_rows: Literal["poses", "polygons"] | None = None
    """What YOLO's rows of more than four numbers are: boxes followed by key points, or polygons
    and oriented boxes. By default a YAML file with `kpt_shape` decides, or else the numbers do."""

    box_frame: Literal["upright", "stored"] | None = None
    """How boxes lie on images that EXIF turns, needed only where the size in the annotation does
    not tell. Use `upright` if they were drawn on the picture as viewers show it, and `stored` if
    they were drawn on the pixels as the file stores them."""

    def describe(self) -> str:
        return f"{self.images}, with boxes at {self.boxes}"

    def _add_annotations(self, contents: SourceContents, matched: MatchedFiles) -> SourceContents:
        """Give each entry its boxes, with the dataset's names for their classes."""
        annotations = self._read_annotations(matched)
        all_boxes = [annotation.data for annotation in annotations.by_image.values()]
        used_names = {box.name for image_boxes in all_boxes for box in image_boxes.boxes}
        self.check_class_map({*annotations.classes, *used_names})
        map_class = cache(self.map_class)

        annotated_folders = set(map(dirname, annotations.by_image))
        entries = []
        for entry in contents.entries:
            file_name, image_boxes = annotations.by_image.get(entry.rel_path, ("", None))
            if image_boxes is not None:
                image_boxes = _map_box_classes(image_boxes, map_class)
            # An image without objects may be left out, but not all those of a folder.
            elif annotations.omits_empty_images and dirname(entry.rel_path) in annotated_folders:
                image_boxes = ImageBoxes([])
            entry = _fill_in_roles(entry, image_boxes.cells if image_boxes else {}, self.not_group)
            entries.append(entry._replace(annotation=file_name, annotation_data=image_boxes))

        classes = {map_class(name): coco_id for name, coco_id in annotations.classes.items()}
        classes.pop(IGNORE_NAME, None)
        columns = {name for image_boxes in all_boxes for name in image_boxes.cells}
        return replace(
            contents,
            entries=entries,
            annotation="boxes",
            orphans=annotations.orphans,
            shared_files=annotations.shared_files,
            classes=classes,
            unused_fields=sorted(columns - _COLUMNS_WITH_ROLES),
        )

    def _read_annotations(self, matched: MatchedFiles) -> _BoxAnnotations:
        """Read the files of `boxes` in the format that their suffix implies."""
        files = find_source_files(self.boxes, "boxes", matched.raw, matched.curated)
        suffixes = {suffix_of(file.path.name) for file in files}
        if suffixes == {".json"}:
            return _read_coco_boxes(files, matched.images)
        if suffixes <= set(TABLE_SUFFIXES):
            return self._read_tables(files, matched.images)
        if suffixes == {".xml"}:
            return self._read_voc_files(matched)
        if suffixes == {".txt"}:
            return self._read_yolo_files(matched)
        raise InputError(
            f"{matched.raw.root}: expected .xml, .txt, .json or .csv files of one kind at "
            f"'{self.boxes}', found {format_list(sorted(suffixes))}. End `boxes` with a suffix."
        )

    def _read_tables(self, files: list[SourceFile], images: dict[str, Match]) -> _BoxAnnotations:
        index = AnnotationIndex[ImageBoxes](images)
        for file in files:
            for image_name, image_boxes in read_box_table(file.path, self.convention).items():
                index.add(file, image_name, image_boxes)
        index.require_any(files)
        return _BoxAnnotations(
            index.by_image, index.orphans, raw_paths_of(files), omits_empty_images=True
        )

    def _read_voc_files(self, matched: MatchedFiles) -> _BoxAnnotations:
        file_by_image, orphans = self._pair_annotation_files(matched)
        by_image = {
            image: ImageAnnotation(path, read_voc(matched.raw.root / path))
            for image, path in file_by_image.items()
        }
        return _BoxAnnotations(by_image, orphans)

    def _read_yolo_files(self, matched: MatchedFiles) -> _BoxAnnotations:
        file_by_image, orphans = self._pair_annotation_files(matched)
        root = matched.raw.root
        yaml_files = (
            path for path in matched.raw.files if path.lower().endswith((".yaml", ".yml"))
        )
        declarations = find_pose_declarations(root / path for path in yaml_files)
        names, name_files = self._read_yolo_names(matched, declarations)
        name_files += [pose.path.relative_to(root).as_posix() for pose in declarations]
        lines = {path: list(read_yolo_lines(root / path)) for path in file_by_image.values()}
        long_rows = self.long_rows or _detect_long_rows(lines.values(), declarations)
        by_image = {
            image: ImageAnnotation(path, parse_boxes(lines[path], names, long_rows))
            for image, path in file_by_image.items()
        }
        if names:
            classes = list(names.values())
        else:
            # Without names, a class keeps its number, even where a lower one is never used.
            numbers = (
                int(box.name) for annotation in by_image.values() for box in annotation.data.boxes
            )
            classes = [str(number) for number in range(max(numbers, default=-1) + 1)]
        return _BoxAnnotations(
            by_image,
            orphans,
            sorted(set(name_files)),
            dict.fromkeys(classes),
            omits_empty_images=True,
        )

    def _pair_annotation_files(self, matched: MatchedFiles) -> tuple[dict[str, str], list[str]]:
        """Return each image's own annotation file, and the annotation files without an image."""
        files = Pattern(self.boxes).matches(matched.raw.files)
        if not files:
            raise InputError(
                f"{matched.raw.root}: expected one annotation file for each image at "
                f"'{self.boxes}', found none there. Keep such files in the raw folder."
            )
        file_by_image = pair_with_images(
            _drop_kind_folders(matched.images), _drop_kind_folders(files), "boxes", matched.raw
        )
        # A pattern such as "**.txt" also matches notes and lists, which are no orphans.
        annotation_folders = set(map(dirname, file_by_image.values())) - {""}
        image_stems = {Path(path).stem for path in matched.images}
        orphans = [
            path
            for path in sorted(files.keys() - file_by_image.values())
            if (dirname(path) in annotation_folders or Path(path).stem in image_stems)
            and not _is_yolo_names_file(path)
        ]
        return file_by_image, orphans

    def _read_yolo_names(
        self, matched: MatchedFiles, declarations: list[PoseDeclaration]
    ) -> tuple[dict[int, str], list[str]]:
        """Return the name of each class number, and the raw files that the names came from."""
        if isinstance(self.names, list):
            return dict(enumerate(self.names)), []
        if self.names:
            files = find_source_files(self.names, "names", matched.raw, matched.curated)
        else:
            paths = filter(_is_yolo_names_file, matched.raw.files)
            files = [SourceFile.in_raw_folder(matched.raw, path) for path in paths]
        files = files or [SourceFile(pose.path, "") for pose in declarations if pose.has_names]
        if not files:
            return {}, []
        names, *other_names = [read_class_names(file.path) for file in files]
        if any(other != names for other in other_names):
            raise InputError(
                f"Expected one list of classes, found different ones in "
                f"{format_list(file.path for file in files)}. Name the right one with `names`."
            )
        return names, raw_paths_of(files)


def _detect_long_rows(
    files: Iterable[list[YoloLine]], declarations: list[PoseDeclaration]
) -> LongRows:
    long_lines = [line for lines in files for line in lines if len(line.values) > BOX_LENGTH]
    where = long_lines[0].location if long_lines else ""
    return detect_long_rows([line.values for line in long_lines], declarations, where)


def _read_coco_boxes(files: list[SourceFile], images: dict[str, Match]) -> _BoxAnnotations:
    index = AnnotationIndex[ImageBoxes](images)
    classes: dict[str, int | None] = {}
    for file, coco in read_coco_files(files):
        # Where files disagree on a category's id, the first one's counts.
        classes = {name: coco_id for coco_id, name in coco.categories.items()} | classes
        for image in coco.images:
            index.add(file, image.file_name, read_coco_boxes(image, coco.categories, file.path))
    index.require_any(files)
    return _BoxAnnotations(index.by_image, index.orphans, raw_paths_of(files), classes)


def _map_box_classes(image_boxes: ImageBoxes, map_class: Callable[[str], str]) -> ImageBoxes:
    """Rename each box's class, and drop the boxes whose class is ignored."""
    boxes = [box._replace(name=map_class(box.name)) for box in image_boxes.boxes]
    return image_boxes._replace(boxes=[box for box in boxes if box.name != IGNORE_NAME])


def _fill_in_roles(entry: Entry, cells: Mapping[str, str], not_groups: list[str]) -> Entry:
    """Add the groups, domain and part that an image's `cells` in a table or its path reveal.

    Whatever the source's pattern has already given the entry is kept.
    """
    ids = {name: cells[name] for name in SYNONYMS["group"] if name in cells}
    if original := original_of(Path(entry.rel_path).name):
        ids[ORIGINAL] = original
    group_ids = {id_column(name): value for name, value in ids.items() if name not in not_groups}
    domain = entry.domain
    if domain == (ONE_DOMAIN,) and cells.get("domain"):
        domain = (cells["domain"].replace("/", "_"),)
    # A folder's name may end in a year, as COCO's train2017 does.
    split = entry.split or cells.get("split") or part_of(re.sub(r"\d+/", "/", entry.rel_path))
    group_ids |= entry.group_ids
    cells = {**cells, **entry.cells}
    return entry._replace(group_ids=group_ids, domain=domain, split=split, cells=cells)


def _drop_kind_folders(matches: dict[str, Match]) -> dict[str, Match]:
    """Remove folders such as images/ and labels/ from the names by which files are paired."""
    return {
        path: match._replace(varying=_KIND_FOLDER.sub("", match.varying))
        for path, match in matches.items()
    }


def _is_yolo_names_file(path: str) -> bool:
    return Path(path).name.lower() in NAME_FILES
