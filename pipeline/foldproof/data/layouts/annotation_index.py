"""Match annotations to images, for files that name their images: COCO's JSON, and tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from posixpath import basename, dirname, join
from typing import NamedTuple

from foldproof.data.layouts.lookup import SourceFile
from foldproof.data.readers.coco import CocoDataset, read_coco
from foldproof.data.readers.ids import IdFinder
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


class ImageAnnotation[Data](NamedTuple):
    """One image's boxes or shapes, and the name of the file that they were read from."""

    file_name: str
    data: Data


class AnnotationIndex[Data]:
    """Collects annotations under the path of the image that each one names."""

    def __init__(self, image_paths: Iterable[str]) -> None:
        self._finder = IdFinder((path, path) for path in image_paths)
        self.by_image: dict[str, ImageAnnotation[Data]] = {}
        # The names that fit no image.
        self.orphans: list[str] = []

    def add(self, file: SourceFile, image_name: str, data: Data) -> None:
        """Record the `data` that `file` gives for the image that it calls `image_name`."""
        images = self._find_images(file, image_name)
        if not images:
            self.orphans.append(image_name)
            return
        if len(images) > 1:
            raise InputError(
                f"{file.path}: expected the name of one image, found '{image_name}', which fits "
                f"{format_list(images)}. Give each folder a source of its own in params.yaml."
            )
        [image] = images
        if image in self.by_image:
            raise InputError(
                f"Expected one annotation of {image}, found one in "
                f"{self.by_image[image].file_name} and one in {file.name}. Narrow the source's "
                "pattern to the files that you mean."
            )
        self.by_image[image] = ImageAnnotation(file.name, data)

    def require_any(self, files: list[SourceFile]) -> None:
        """Raise if the annotations in `files` named none of the images."""
        if not self.by_image:
            raise InputError(
                f"{files[0].path}: expected the names of the source's images, found "
                f"{format_list(self.orphans, 3) or 'none'}, and none fits. Correct `images`."
            )

    def _find_images(self, file: SourceFile, image_name: str) -> list[str]:
        """Return the images that a name fits, preferring those that belong with `file`.

        Each of train/ and valid/ may have its own annotations, and its own 1.jpg.
        """
        images = self._finder.find(image_name)
        folder = join(dirname(file.name), "")
        images = [path for path in images if path.startswith(folder)] or images
        # For instance, instances_val2017.json is about the folder val2017.
        return [path for path in images if basename(dirname(path)) in file.path.stem] or images


def read_coco_files(files: list[SourceFile]) -> Iterator[tuple[SourceFile, CocoDataset]]:
    """Yield each COCO file with its content. Skip other JSON, but raise if there is only that."""
    skipped: list[Path] = []
    for file in files:
        if coco := read_coco(file.path):
            yield file, coco
        else:
            skipped.append(file.path)
    if len(skipped) == len(files):
        raise InputError(
            f"{format_list(skipped, 3)}: expected COCO's `images`, `annotations` and `categories`, "
            "found other JSON. Export it as COCO."
        )
