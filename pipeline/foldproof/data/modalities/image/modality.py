"""The modality of images."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from PIL import Image

from foldproof.data.inputs import ColourSummaries, Pixels, Statistics, StoredArrays
from foldproof.data.modalities.base import Modality, ProfileTable, sample_files
from foldproof.data.modalities.dicom.files import is_dicom_file
from foldproof.data.modalities.image.decode import (
    decode,
    load_upright,
    read_format,
    read_orientation,
)
from foldproof.data.problems import DatasetProblem
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import IMAGE_SUFFIXES
from foldproof.links.discover import LinkSearches, image_link_searches
from foldproof.utils.errors import UnreadableError
lazy from foldproof.data.modalities.image.scan import (
    ImageRecord,
    find_stored_copies,
    open_thumbnails,
    scan,
)

TINY_SIDE = 32
HUGE_PIXELS = 25_000_000
_PROFILE_MEASURES = ("red", "green", "blue", "grey_deviation", "saturation", "sharpness")


class ImageModality(Modality):
    """Images are scanned by the `manifest` stage, which keeps each scan in the store."""

    noun = "image"
    suffixes: ClassVar[tuple[str, ...]] = IMAGE_SUFFIXES
    searches = ("near", "sequences")
    scans_when_converting = False
    # Beside images, such a column more often names a model of scanner, or nothing to hold out.
    extra_domain_fields = ()
    extra_group_fields = ()
    rate_fields = ()
    group_field_replaces_others = True
    default_group_scope: ClassVar[str | None] = None

    def recognises(self, path: Path) -> bool:
        # Read as a mere picture, it would lose its patient.
        if is_dicom_file(path):
            return False
        try:
            read_orientation(path)
        except UnreadableError:
            return False
        return True

    def plain_values(self, path: Path) -> np.ndarray:
        image, _ = load_upright(path.read_bytes())
        return np.asarray(image if len(image.getbands()) == 1 else image.convert("L"))

    def scan_dataset(
        self, samples: pd.DataFrame, raw: Path, converted: Path, store: Path
    ) -> pd.DataFrame:
        listed = samples[samples.err == ""]
        locations = listed.rel_path.tolist()
        if "content_sha" in listed:
            files = sample_files(listed.assign(sha=""), raw, converted)
            locations = [
                file if file.span else path for file, path in zip(files, locations, strict=True)
            ]
        scanned = iter(scan(raw, locations, store))
        records = pd.DataFrame(
            [ImageRecord(err=err) if err else next(scanned) for err in samples.err]
        )
        return samples.drop(columns="err").join(records)

    def manifest_columns(self, samples: pd.DataFrame) -> list[str]:
        # Only samples of people have a tracklet, and their frames are chosen by sharpness.
        tracklet_columns = ["tracklet", "sharpness"] if "tracklet" in samples else []
        embedded_columns = super().manifest_columns(samples) if "content_sha" in samples else []
        page_columns = ["pages"] if (samples.pages > 1).any() else []
        return [*tracklet_columns, *embedded_columns, *page_columns]

    def problems(self, samples: pd.DataFrame) -> Iterator[DatasetProblem]:
        readable = samples[samples.err == ""]
        tiny = readable.index[readable[["width", "height"]].min(axis=1).between(1, TINY_SIDE - 1)]
        huge = readable.index[readable.width * readable.height > HUGE_PIXELS]
        broken = samples.index[samples.err != ""]
        yield DatasetProblem("broken-file", "file", "that cannot be read", broken)
        yield DatasetProblem("tiny-image", "image", f"under {TINY_SIDE} pixels on a side", tiny)
        yield DatasetProblem("huge-image", "image", f"over {HUGE_PIXELS:,} pixels", huge)
        if "pages" in readable:
            stacks = readable.index[readable.pages > 1]
            yield DatasetProblem("several-pages", "image", "with several pages or frames", stacks)

    def link_search(self, raw: Path, converted: Path, store: Path) -> LinkSearches:
        searches = image_link_searches(open_thumbnails(store))
        find_sequences, find_related = searches.sequences, searches.related
        assert find_sequences and find_related
        return searches._replace(
            sequences=lambda images: find_sequences(_name_rows(images)),
            related=lambda images, *rest: find_related(_name_rows(images), *rest),
        )

    def find_copies(
        self, old: Collection[str], new: Collection[str], store: Path
    ) -> dict[str, list[str]]:
        return find_stored_copies(old, new, store)

    def load(self, file: RawFile) -> Image.Image:
        return file.image()

    def item_fields(self, sample: Any) -> dict[str, Any]:
        return {"size": np.array([sample.height, sample.width])}

    def statistics(self, files: Sequence[RawFile], store: Path) -> Statistics:
        colours = ColourSummaries(store)
        colours.prepare(files)
        return colours.statistics([file.sha for file in files])

    def resized(self, files: Sequence[RawFile], size: int, store: Path) -> StoredArrays:
        # The store would hide a raw file that has changed.
        for file in files:
            file.verify()
        pixels = Pixels(store, size)
        pixels.prepare(files)
        return pixels.arrays([file.sha for file in files])

    @property
    def listed_noun(self) -> str:
        return "sample"

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        return decode(file.read()).rgb

    def large_preview(self, file: RawFile, side: int) -> Image.Image:
        return decode(file.read(), min_side=side).rgb

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        return {
            **{name: round(float(samples[name].mean()), 2) for name in _PROFILE_MEASURES},
            "median_width": int(samples.width.median()),
            "median_height": int(samples.height.median()),
            "cameras": samples.camera[samples.camera != ""].nunique(),
        }

    def profile_table(self, profiles: Mapping[str, Mapping[str, Any]]) -> ProfileTable:
        explanation = (
            "Means over each domain's images, resized to 96 × 96. Colour and grey deviation run "
            "from 0 to 255 and saturation from 0 to 1; sharpness is the variance of the Laplacian."
        )
        # Each column's format, and whether it is a single number.
        columns = {
            "Mean RGB": ("{red:.0f}, {green:.0f}, {blue:.0f}", False),
            "Grey deviation": ("{grey_deviation:.1f}", True),
            "Saturation": ("{saturation:.2f}", True),
            "Sharpness": ("{sharpness:.0f}", True),
            "Median resolution": ("{median_width} × {median_height}", False),
            "EXIF cameras": ("{cameras}", True),
        }
        rows = {
            domain: [template.format_map(profile) for template, _ in columns.values()]
            for domain, profile in profiles.items()
        }
        is_numeric = {title: is_number for title, (_, is_number) in columns.items()}
        return ProfileTable(explanation, is_numeric, rows)

    def export_suffix(self, file: RawFile, sample: Any, with_mask: bool) -> str:
        return ".png" if _must_redraw(file, sample, with_mask) else _suffix(file)

    def export_file(self, file: RawFile, sample: Any, with_mask: bool, path: Path) -> None:
        if _must_redraw(file, sample, with_mask):
            self.export_channel(file, 0, path)
        else:
            super().export_file(file, sample, with_mask, path)

    def channel_files(self, samples: pd.DataFrame) -> tuple[list[str], int]:
        return ["R", "G", "B"], 1

    def export_channel(self, file: RawFile, number: int, path: Path) -> None:
        """Write the image upright, as its mask is, and as a PNG that every tool opens."""
        file.image().save(path, compress_level=1, icc_profile=None, exif=b"")


def _must_redraw(file: RawFile, sample: Any, with_mask: bool) -> bool:
    """Say whether other tools might read an image's own file differently from foldproof.

    They disagree on whether EXIF turns an image, clip 16-bit values, and skip some suffixes.
    """
    if getattr(sample, "pages", 1) > 1 and not with_mask:
        return False
    is_usual = _suffix(file) in (".jpg", ".jpeg", ".png")
    is_8_bit = not sample.mode.startswith(("I", "F"))
    if with_mask or not (is_usual and is_8_bit):
        return True
    return not read_orientation(file.source()).is_upright


def _suffix(file: RawFile) -> str:
    """Return a file's suffix, or for an image that a table holds, that of its format."""
    if not file.span:
        return file.path.suffix.lower()
    return "." + read_format(file.read()).lower().replace("jpeg", "jpg")


def _name_rows(images: pd.DataFrame) -> pd.DataFrame:
    """Give each image that a table holds a path of its own, since frames are ordered by path.

    The path is made of the file's former name if those are distinct, and else of its row's number.
    """
    if "file_name" not in images:
        return images
    is_embedded = images.line != ""
    names = images.file_name[is_embedded]
    if not names.is_unique or (names == "").any():
        names = images.rel_path[is_embedded] + "/" + images.line[is_embedded] + ".png"
    return images.assign(rel_path=images.rel_path.mask(is_embedded, names))
