"""Tasks: what is predicted, and how it is scored. Add a new one to `TASKS`."""

from foldproof.tasks.base import Task
from foldproof.tasks.classification.task import Classification
from foldproof.tasks.detection.task import Detection
from foldproof.tasks.few_shot.classification import FewShotClassification
from foldproof.tasks.few_shot.segmentation import FewShotSegmentation
from foldproof.tasks.reidentification.task import Reidentification
from foldproof.tasks.segmentation.task import Segmentation
from foldproof.tasks.semantic_segmentation.task import SemanticSegmentation
from foldproof.tasks.volume_segmentation.task import VolumeSegmentation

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


def tasks_for(target: str, modality: str) -> list[str]:
    return [name for name, task in TASKS.items() if task.suits(target, modality)]
