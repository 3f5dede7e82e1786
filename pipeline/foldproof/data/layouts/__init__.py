"""Layouts: the ways in which a source's raw files are read as a list of samples.

To add one, subclass `Source` and list the class in `_Layout`.
"""

from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Field

from foldproof.data.layouts.boxes import BoxesSource
from foldproof.data.layouts.coco_masks import CocoMasksSource
from foldproof.data.layouts.files import FilesSource
from foldproof.data.layouts.table import TableSource

_Layout = FilesSource | TableSource | BoxesSource | CocoMasksSource


def _infer_layout(source: Any) -> Any:
    """Return a source's entry of params.yaml, with the `layout` that its other keys imply."""
    if not isinstance(source, dict):
        return source
    # Users may write `files` for `images`, which reads better when the samples are not images.
    source = {"images" if key == "files" else key: value for key, value in source.items()}
    layout = source.get("layout", "table" if "table" in source else "files")
    if layout == "files":
        if "boxes" in source:
            layout = "boxes"
        elif str(source.get("masks")).lower().endswith(".json"):
            layout = "coco-masks"
    return source | {"layout": layout}


AnySource = Annotated[_Layout, Field(discriminator="layout"), BeforeValidator(_infer_layout)]
# Every key that a source of some layout may have in params.yaml.
SOURCE_KEYS = {"files"} | {
    field.alias or name
    for layout in get_args(_Layout)
    for name, field in layout.model_fields.items()
}
