"""`yolo`: <fold>/images/<part>/, labels/<part>/ and data.yaml. It has no way to mark a crowd."""

from pathlib import Path

from foldproof.data.annotations.boxes import CORNERS
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.detections import with_images
from foldproof.utils.parts import PARTS
from foldproof.utils.yaml_files import write_yaml


def write(benchmark: Benchmark, out: Path) -> None:
    for subset, folder, files in with_images(benchmark, out, "yolo"):
        (labels := folder / "labels" / subset.part).mkdir(parents=True)
        for sample, name in files:
            boxes, lines = subset.boxes[sample.sample_id].query("crowd == 0"), []
            corners = boxes[CORNERS].to_numpy(float).reshape(-1, 2, 2) / [
                sample.width,
                sample.height,
            ]
            for class_id, (start, end) in zip(boxes.class_id, corners, strict=True):
                numbers = " ".join(f"{value:.7f}" for value in (*(start + end) / 2, *(end - start)))
                lines.append(f"{class_id} {numbers}\n")
            (labels / f"{Path(name).stem}.txt").write_text("".join(lines))
        names = dict(enumerate(subset.manifest.class_ids))
        write_yaml(folder / "data.yaml", {p: f"images/{p}" for p in PARTS} | {"names": names})
