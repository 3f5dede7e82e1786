"""Read PASCAL VOC's XML: a file for each image, with pixels from 1 and both ends included."""

from pathlib import Path
from xml.etree import ElementTree

from foldproof.data.annotations.boxes import ImageBoxes, RawBox
from foldproof.data.readers.numbers import parse_number
from foldproof.utils.errors import InputError


def read_voc(path: Path) -> ImageBoxes:
    """Return the boxes in one image's XML file, with pixels counted from 0."""
    try:
        root = ElementTree.fromstring(path.read_bytes())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path}: expected VOC's XML, found a damaged file ({error}). Restore or remove it."
        ) from None
    if root.tag != "annotation":
        raise InputError(
            f"{path}: expected VOC's <annotation>, found <{root.tag}>. Export it as PASCAL VOC, "
            "or narrow the source's `boxes`."
        )
    width, height = (
        int(parse_number(root.findtext(f"size/{side}") or "0", f"{path}, <{side}>"))
        for side in ("width", "height")
    )
    # Only direct children: a person's <part>s have boxes too, but are not objects.
    boxes = [_read_object(element, path) for element in root.findall("object")]
    return ImageBoxes(boxes, (width, height) if width and height else None)


def _read_object(element: ElementTree.Element, path: Path) -> RawBox:
    left, top, right, bottom = (
        parse_number(element.findtext(f"bndbox/{tag}", ""), f"{path}, <{tag}>")
        for tag in ("xmin", "ymin", "xmax", "ymax")
    )
    name = element.findtext("name", "").strip()
    if not name:
        raise InputError(f"{path}: expected a <name> in each <object>, found none. Add it.")
    # Equal ends come from a stray click, not from an object one pixel wide, so they stay equal.
    if left < right:
        left -= 1
    if top < bottom:
        top -= 1
    is_difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    return RawBox(name, (left, top, right, bottom), difficult=is_difficult)
