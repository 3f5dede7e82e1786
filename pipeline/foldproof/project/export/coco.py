"""The `coco` format: <fold>/images/<part>/, and <fold>/annotations/<part>.json."""

import json
from collections.abc import Mapping
from pathlib import Path

from foldproof.project.benchmark import Benchmark
from foldproof.project.export.detection_images import export_images
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.files import write_text


def write(benchmark: Benchmark, out: Path) -> None:
    for subset, folder, file_names in export_images(benchmark, out, "coco"):
        content = _coco_content(subset, file_names)
        write_text(folder / f"annotations/{subset.part}.json", json.dumps(content) + "\n")


def _coco_content(subset: FoldSubset, file_names: Mapping[str, str]) -> dict[str, object]:
    """Return one part's annotation file, with the image and category ids of the download."""
    category_ids = subset.manifest.info.category_ids or []
    images = []
    annotations: list[dict[str, object]] = []
    for sample_id, file_name in file_names.items():
        sample = subset.samples[sample_id]
        image_id = int(sample.coco_id) if sample.coco_id.isdecimal() else sample.coco_id
        images.append(
            {"id": image_id, "file_name": file_name, "width": sample.width, "height": sample.height}
        )
        for box in subset.boxes[sample_id].itertuples():
            width = round(box.x_max - box.x_min, 3)
            height = round(box.y_max - box.y_min, 3)
            annotations.append(
                {
                    # Ids start at 1, because pycocotools reads a match with id 0 as no match.
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": category_ids[box.class_id],
                    "bbox": [box.x_min, box.y_min, width, height],
                    "area": box.area,
                    "iscrowd": box.crowd,
                    "difficult": box.difficult,
                }
            )
    categories = [
        {"id": category_ids[class_id], "name": name}
        for name, class_id in subset.manifest.class_ids.items()
    ]
    return {
        "info": {"fold": subset.fold_name, "train_fingerprint": subset.train_fingerprint},
        "categories": categories,
        "images": images,
        "annotations": annotations,
    }
