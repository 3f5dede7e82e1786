"""Tasks say what is predicted and how it is scored.

To add one, implement `Task` and list it here, or in your package's `foldproof.tasks` entry points.
"""

from foldproof.tasks.base import Task
from foldproof.utils.registry import Registry

TASKS = Registry[Task](
    "task",
    "foldproof.tasks",
    {
        "classification": f"{__name__}.classification.task:Classification",
        "segmentation": f"{__name__}.segmentation.task:Segmentation",
        "semantic-segmentation": f"{__name__}.semantic_segmentation.task:SemanticSegmentation",
        "volume-segmentation": f"{__name__}.volume_segmentation.task:VolumeSegmentation",
        "detection": f"{__name__}.detection.task:Detection",
        "re-identification": f"{__name__}.reidentification.task:Reidentification",
        "few-shot-segmentation": f"{__name__}.few_shot.segmentation:FewShotSegmentation",
        "few-shot-classification": f"{__name__}.few_shot.classification:FewShotClassification",
    },
)


def tasks_for(annotation: str, modality: str) -> list[str]:
    """Return the names of the tasks that can take a dataset with this annotation and modality."""
    return [name for name, task in TASKS.items() if task.supports(annotation, modality)]
