"""Tasks: what is predicted, and how it is scored. Add a new one to `TASKS`."""

from foldproof.tasks.base import Task
from foldproof.tasks.classification import Classification
from foldproof.tasks.detection import Detection
from foldproof.tasks.few_shot_classification import FewShotClassification
from foldproof.tasks.few_shot_segmentation import FewShotSegmentation
from foldproof.tasks.reidentification import Reidentification
from foldproof.tasks.segmentation import Segmentation
from foldproof.tasks.semantic_segmentation import SemanticSegmentation
from foldproof.tasks.volume_segmentation import VolumeSegmentation

TASKS: dict[str, type[Task]] = {
    "classification": Classification,
    "segmentation": Segmentation,
    "semantic-segmentation": SemanticSegmentation,
    "volume-segmentation": VolumeSegmentation,
    "detection": Detection,
    "re-identification": Reidentification,
    "few-shot-segmentation": FewShotSegmentation,
    "few-shot-classification": FewShotClassification,
}


def tasks_for(target: str, medium: str) -> list[str]:
    return [name for name, task in TASKS.items() if task.suits(target, medium)]
