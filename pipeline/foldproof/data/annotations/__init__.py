"""Annotations: what samples are labelled with. To add one, implement `Annotation` and list it."""

from typing import TYPE_CHECKING

from foldproof.utils.registry import Registry

# Baselines import this package, and must not reach the manifest through it.
if TYPE_CHECKING:
    from foldproof.data.annotations.base import Annotation

ANNOTATIONS: Registry[Annotation] = Registry(
    "annotation",
    "foldproof.annotations",
    {
        "classes": f"{__name__}.classes:ClassAnnotation",
        "identities": f"{__name__}.identities:IdentityAnnotation",
        "masks": f"{__name__}.masks.annotation:MaskAnnotation",
        "boxes": f"{__name__}.boxes.annotation:BoxAnnotation",
    },
)
# What a source gives unless it names annotation files: one class for each sample.
DEFAULT_ANNOTATION = "classes"


def get_annotation(name: str) -> Annotation:
    return ANNOTATIONS.require(name)()
