"""Read the dataset.json of nnU-Net and of the Medical Segmentation Decathlon."""

from pathlib import Path

from foldproof.data.readers.coco import read_user_json
from foldproof.utils.errors import InputError

DATASET_FILE = "dataset.json"


def read_channel_count(path: Path) -> int:
    """Return how many channels the file lists, which is 0 for JSON of another kind."""
    content = read_user_json(path)
    if not isinstance(content, dict):
        return 0
    channels = content.get("channel_names") or content.get("modality")
    return len(channels) if isinstance(channels, dict) else 0


def read_label_names(path: Path) -> dict[str, str]:
    """Return the name of each value in the masks, in the order of the values.

    A label may be a region of several values. A value is named after the smallest that has it.
    """
    content = read_user_json(path)
    try:
        labels = dict(content["labels"])
        # The first version of nnU-Net has the values as keys, and the second the names.
        if all(map(str.isdecimal, labels)) and not all(str(v).isdecimal() for v in labels.values()):
            labels = {name: value for value, name in labels.items()}
        regions = {
            str(name): value if isinstance(value, list) else [value]
            for name, value in labels.items()
        }
        name_by_value: dict[int, str] = {}
        for name in sorted(regions, key=lambda name: len(regions[name])):
            for value in regions[name]:
                own_name = name if len(regions[name]) == 1 else f"{name} {value}"
                name_by_value.setdefault(int(value), own_name)
    except KeyError, TypeError, ValueError:
        raise InputError(
            f'{path}: expected nnU-Net\'s `labels`, such as {{"background": 0, "liver": 1}}, found '
            "none that can be read. Correct the file."
        ) from None
    return {str(value): name_by_value[value] for value in sorted(name_by_value)}
