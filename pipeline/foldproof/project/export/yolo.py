"""The `yolo` format: <fold>/images/<part>/, <fold>/labels/<part>/ and <fold>/data.yaml."""

from pathlib import Path

from foldproof.data.annotations.boxes import CORNERS
from foldproof.project.benchmark import Benchmark
from foldproof.project.export.detection_images import export_images
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.parts import PARTS
from foldproof.utils.yaml_files import write_yaml


def write(benchmark: Benchmark, out: Path) -> None:
    for subset, folder, file_names in export_images(benchmark, out, "yolo"):
        label_folder = folder / "labels" / subset.part
        label_folder.mkdir(parents=True)
        for sample_id, file_name in file_names.items():
            path = label_folder / f"{Path(file_name).stem}.txt"
            path.write_text(_format_boxes(subset, sample_id))
        image_folders = {part: f"images/{part}" for part in PARTS}
        class_names = dict(enumerate(subset.manifest.class_ids))
        write_yaml(folder / "data.yaml", image_folders | {"names": class_names})


def _format_boxes(subset: FoldSubset, sample_id: str) -> str:
    """Return a line for each box: its class, then its centre and size as fractions of the image."""
    sample = subset.samples[sample_id]
    # The format has no way to mark a crowd.
    boxes = subset.boxes[sample_id].query("crowd == 0")
    # The shape is (box, corner, x or y).
    corners = boxes[CORNERS].to_numpy(float).reshape(-1, 2, 2) / [sample.width, sample.height]
    lines = []
    for class_id, (top_left, bottom_right) in zip(boxes.class_id, corners, strict=True):
        centre = (top_left + bottom_right) / 2
        size = bottom_right - top_left
        numbers = " ".join(f"{value:.7f}" for value in (*centre, *size))
        lines.append(f"{class_id} {numbers}\n")
    return "".join(lines)
