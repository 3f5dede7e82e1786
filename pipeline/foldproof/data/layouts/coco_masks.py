"""The `coco-masks` layout: images, with polygons or run lengths in COCO's JSON."""

from dataclasses import replace
from typing import Literal

from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.annotations.masks.shapes import IGNORED_CROWD, UNMARKED, Shapes
from foldproof.data.layouts.annotation_index import AnnotationIndex, read_coco_files
from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.files import FilesSource, MatchedFiles
from foldproof.data.layouts.lookup import find_source_files, raw_paths_of
from foldproof.data.readers.coco import CocoImage


class CocoMasksSource(FilesSource):
    """A source of images whose masks are painted from the objects in COCO's JSON."""

    layout: Literal["coco-masks"] = "coco-masks"  # type: ignore[assignment]
    """Each sample is an image, and its mask is painted from the polygons or run lengths in COCO's
    JSON."""

    masks: str
    """COCO's JSON: a raw or curated file, or a pattern of several raw ones. Where objects overlap,
    the smaller one is in front."""

    unmarked: str = "background"
    """The class of the pixels that no object covers. With `ignore`, they count in neither training
    nor scoring."""

    crowd: Literal["class", "ignore"] = "class"
    """What becomes of regions that COCO marks with `iscrowd`. `class` paints them with their
    category, like any other object. With `ignore`, their pixels count in neither training nor
    scoring."""

    @property
    def _mask_patterns(self) -> dict[str, str]:
        """Leave out `masks`, which names JSON here and not one file for each image."""
        return {key: pattern for key, pattern in super()._mask_patterns.items() if key != "masks"}

    def _add_annotations(self, contents: SourceContents, matched: MatchedFiles) -> SourceContents:
        """Give each entry the shapes of its objects."""
        files = find_source_files(self.masks, "masks", matched.raw, matched.curated)
        index = AnnotationIndex[Shapes](matched.images)
        # The value to paint for each name. Two files may number one category differently, so
        # COCO's own ids cannot serve.
        value_by_name = {self.unmarked: UNMARKED, IGNORE_NAME: IGNORED_CROWD}
        for file, coco in read_coco_files(files):
            value_by_category = {
                category_id: value_by_name.setdefault(name, len(value_by_name))
                for category_id, name in coco.categories.items()
            }
            for image in coco.images:
                index.add(file, image.file_name, self._shapes_of(image, value_by_category))
        index.require_any(files)

        entries = []
        for entry in contents.entries:
            file_name, shapes = index.by_image.get(entry.rel_path, ("", None))
            entries.append(entry._replace(annotation=file_name, annotation_data=shapes))
        contents = replace(
            contents, entries=entries, orphans=index.orphans, shared_files=raw_paths_of(files)
        )
        legend = {str(UNMARKED): self.unmarked}
        legend |= {str(value): name for name, value in value_by_name.items()}
        return self._add_mask_inputs(contents, matched, legend)

    def _shapes_of(self, image: CocoImage, value_by_category: dict[int, int]) -> Shapes:
        objects = []
        for coco_object in image.objects:
            is_ignored = coco_object.get("iscrowd") and self.crowd == "ignore"
            value = IGNORED_CROWD if is_ignored else value_by_category[coco_object["category_id"]]
            objects.append((value, coco_object.get("segmentation")))
        return Shapes(image.size, objects)
