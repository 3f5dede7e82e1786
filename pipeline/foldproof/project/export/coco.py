"""`coco`: <fold>/images/<part>/, and <fold>/annotations/<part>.json."""

import json
from pathlib import Path

from foldproof.project.benchmark import Benchmark
from foldproof.project.export.detections import with_images
from foldproof.utils.files import write_text


def write(benchmark: Benchmark, out: Path) -> None:
    for subset, folder, files in with_images(benchmark, out, "coco"):
        ids, images = subset.manifest.info.category_ids or [], []
        objects: list[dict[str, object]] = []
        for sample, name in files:
            id_ = int(sample.coco_id) if sample.coco_id.isdecimal() else sample.coco_id
            images.append(
                {"id": id_, "file_name": name, "width": sample.width, "height": sample.height}
            )
            for box in subset.boxes[sample.sample_id].itertuples():
                size = [round(box.x_max - box.x_min, 3), round(box.y_max - box.y_min, 3)]
                objects.append(
                    {
                        # pycocotools takes a match with the id 0 for none.
                        "id": len(objects) + 1,
                        "image_id": id_,
                        "category_id": ids[box.class_id],
                        "bbox": [box.x_min, box.y_min, *size],
                        "area": box.area,
                        "iscrowd": box.crowd,
                        "difficult": box.difficult,
                    }
                )
        content = {
            "info": {"fold": subset.fold_name, "train_fingerprint": subset.train_fingerprint},
            "categories": [{"id": ids[n], "name": c} for c, n in subset.manifest.class_ids.items()],
            "images": images,
            "annotations": objects,
        }
        write_text(folder / f"annotations/{subset.part}.json", json.dumps(content) + "\n")
