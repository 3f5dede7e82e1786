"""The `coco-masks` layout: images, with polygons or run lengths in COCO's JSON."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.annotations.masks.shapes import IGNORED_CROWD, UNMARKED, Shapes
from foldproof.data.layouts.base import SourceContents
from foldproof.data.layouts.files import FilesSource
from foldproof.data.layouts.listings import Listing, coco_files
from foldproof.data.layouts.patterns import Match, located
from foldproof.data.layouts.walk import RawFolder


class CocoMasksSource(FilesSource):
    """`unmarked` is the class of the pixels that no object covers."""

    layout: Literal["coco-masks"] = "coco-masks"  # type: ignore[assignment]
    masks: str
    unmarked: str = "background"
    crowd: Literal["class", "ignore"] = "class"

    @property
    def _masks(self) -> dict[str, str]:
        return {key: pattern for key, pattern in super()._masks.items() if key != "masks"}

    def _annotated(
        self,
        found: SourceContents,
        images: dict[str, Match],
        masks: dict[str, dict[str, Match]],
        raw: RawFolder,
        curated: Path,
    ) -> SourceContents:
        files, listing = located(self.masks, "masks", raw, curated), Listing[Shapes](images)
        # Two files may number one category differently, so categories are numbered afresh.
        values = {self.unmarked: UNMARKED, IGNORE_NAME: IGNORED_CROWD}
        for file, coco in coco_files(files):
            own = {n: values.setdefault(name, len(values)) for n, name in coco.categories.items()}
            for image in coco.images:
                objects = [
                    (
                        IGNORED_CROWD
                        if each.get("iscrowd") and self.crowd == "ignore"
                        else own[each["category_id"]],
                        each.get("segmentation"),
                    )
                    for each in image.objects
                ]
                listing.add(file, image.file_name, Shapes(image.size, objects))
        listing.require_any(files)
        entries = [
            each._replace(annotation=name, annotation_data=shapes)
            for each in found.entries
            for name, shapes in [listing.of.get(each.rel_path, ("", None))]
        ]
        shared = [file.in_raw for file in files if file.in_raw]
        found = replace(found, entries=entries, orphans=listing.orphans, shared_files=shared)
        legend = {str(UNMARKED): self.unmarked} | {str(n): name for name, n in values.items()}
        return self._with_mask_marks(found, images, masks, raw, legend)
