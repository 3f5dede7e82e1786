"""How each kind of answer lies on disk. Add a new one to `FORMS`, and name it in its task."""

from foldproof.predictions.forms.arrays import ClassMapFiles, MaskFiles, VectorFiles, VolumeFiles
from foldproof.predictions.forms.base import Form
from foldproof.predictions.forms.boxes import BoxFiles
from foldproof.predictions.forms.labels import LabelTables

__all__ = ["FORMS", "Form"]
FORMS: dict[str, type[Form]] = {
    "labels": LabelTables,
    "masks": MaskFiles,
    "class-maps": ClassMapFiles,
    "volumes": VolumeFiles,
    "boxes": BoxFiles,
    "vectors": VectorFiles,
}
