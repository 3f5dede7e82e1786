"""A dataset's boxes, drawn on a seeded choice of its images."""

from foldproof.data.annotations.boxes import CORNERS
from foldproof.data.annotations.overlays import Boxes, class_colour
from foldproof.data.manifest.tables import Manifest
from foldproof.utils.hashing import hash_bytes

MOST_IMAGES = 200


class BoxGallery:
    """`ids` are chosen by hash, so the same ones come back in every run."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        usable = [] if manifest.boxes is None else manifest.members.query("boxes_sha != ''").index
        self.ids = sorted(usable, key=lambda id_: hash_bytes(id_.encode()))[:MOST_IMAGES]
        if manifest.boxes is not None:
            self._rows = manifest.boxes.groupby("sample_id").indices

    def overlay(self, sample_id: str) -> Boxes | None:
        manifest = self._manifest
        if manifest.boxes is None or sample_id not in self._rows:
            return None
        boxes, sample = manifest.boxes.iloc[self._rows[sample_id]], manifest.by_id.loc[sample_id]
        colours = list(map(class_colour, boxes.class_id))
        legend = dict(zip(manifest.classes.canonical_name[boxes.class_id], colours, strict=True))
        corners = boxes[CORNERS].to_numpy() / ([sample.width or 1, sample.height or 1] * 2)
        return Boxes(corners, colours, legend)
