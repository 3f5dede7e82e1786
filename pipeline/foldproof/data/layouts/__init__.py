"""Raw layouts. Each turns a folder into entries; add a new one to `_Layout`."""

from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Field

from foldproof.data.layouts.boxes import BoxesSource
from foldproof.data.layouts.coco_masks import CocoMasksSource
from foldproof.data.layouts.files import FilesSource
from foldproof.data.layouts.table import TableSource

_Layout = FilesSource | TableSource | BoxesSource | CocoMasksSource


def _with_layout(given: Any) -> Any:
    """A source's keys show its layout, and `files` is the plainer word for what is no image."""
    if not isinstance(given, dict):
        return given
    given = {"images" if key == "files" else key: value for key, value in given.items()}
    layout = given.get("layout", "table" if "table" in given else "files")
    if layout == "files" and "boxes" in given:
        layout = "boxes"
    if layout == "files" and str(given.get("masks")).lower().endswith(".json"):
        layout = "coco-masks"
    return given | {"layout": layout}


AnySource = Annotated[_Layout, Field(discriminator="layout"), BeforeValidator(_with_layout)]
SOURCE_KEYS = {"files"} | {
    field.alias or name for each in get_args(_Layout) for name, field in each.model_fields.items()
}
