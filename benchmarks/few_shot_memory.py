"""Peak memory of each stage for a dataset of PASCAL-5i's full size.

    python few_shot_memory.py VOC2012 SCRATCH

Real images are repeated, each with other trailing bytes, until there are 12,031. The backbone has
one untrained layer, so it is quick, but its feature maps are as large as DINOv2-small's.
SCRATCH needs 12 GB of disk.
"""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import psutil
from transformers import Dinov2Config, Dinov2Model

from foldproof.project.stages import STAGES

PARTS = {"train": 10_582, "val": 1_449}
SETTINGS = ["links={near: false, sequences: false}", "split.episodes=100", "split.episode_seeds=1"]


def inflate(voc: Path, out: Path) -> None:
    masks = sorted((voc / "SegmentationClass").glob("*.png"))
    for folder in ("JPEGImages", "SegmentationClass", "Segmentation"):
        (out / folder).mkdir(parents=True)
    for part, count in PARTS.items():
        ids = [f"{part}{number}" for number in range(count)]
        (out / f"Segmentation/{part}.txt").write_text("\n".join(ids))
        for number, id_ in enumerate(ids):
            mask = masks[number % len(masks)]
            image = (voc / f"JPEGImages/{mask.stem}.jpg").read_bytes()
            (out / f"JPEGImages/{id_}.jpg").write_bytes(image + id_.encode())
            (out / f"SegmentationClass/{id_}.png").write_bytes(mask.read_bytes())


def peak_bytes(folder: Path, *arguments: object) -> int:
    """Of a command and its workers together."""
    command = [sys.executable, "-m", "foldproof", *map(str, arguments)]
    process, peak = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(process.returncode)
    return peak


if __name__ == "__main__":
    voc, scratch = (Path(argument).resolve() for argument in sys.argv[1:])
    inflate(voc, scratch / "voc")
    config = Dinov2Config(hidden_size=384, num_hidden_layers=1, num_attention_heads=6, mlp_ratio=1)
    Dinov2Model(config).save_pretrained(scratch / "backbone")
    peak_bytes(scratch, "init", project := scratch / "project")
    settings = [*SETTINGS, f"baseline.backbone={scratch / 'backbone'}"]
    peak_bytes(project, "add", "pascal5i", "--from", scratch / "voc", "--set", *settings)
    for stage in STAGES:
        print(
            f"{stage:10}{peak_bytes(project, 'stage', stage, 'pascal5i') / 1e9:5.1f} GB", flush=True
        )
