"""The pipeline and the Python API beside what one would do without them.

python pipeline_speed.py FOLDER [--pacs PACS] [--voc VOCDEVKIT] [--only ROW...]

FOLDER is new, and takes the projects. The rows are `versions`, `loader`, `episodes` and `start`.
"""

import argparse
import time
from pathlib import Path
from statistics import median

import numpy as np
import torch
from PIL import Image
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

import foldproof
from foldproof.baselines.backbones.files import find_backbone
from foldproof.baselines.devices import best_device, has_fast_bfloat16
from foldproof.baselines.models.layers import NormalizeImages
from projects import add, show, timed

SIZE, EPISODE_SIZE = 224, 448
# The loop's time for one episode does not depend on how many follow.
EPISODES, EPISODES_TIMED = 1000, 25


def versions(folder: Path, pacs: Path, voc: Path) -> None:
    project = add(folder / "pacs", "pacs", "pacs", pacs)
    cold, _ = timed(project, "dvc", "repro")
    timed(project, "foldproof", "add", "pacs", "--set", "split.version=v2", "split.seed=1")
    again, _ = timed(project, "dvc", "repro")
    show("A new split version, beside the cold run", again, cold, "s", cold / again)


class RawFiles(Dataset):
    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, at: int) -> dict[str, object]:
        image = Image.open(self.paths[at]).convert("RGB").resize((SIZE, SIZE), Image.BICUBIC)
        return {"input": torch.from_numpy(np.array(image)).permute(2, 0, 1) / 255, "target": 0}


def loader(folder: Path, pacs: Path, voc: Path) -> None:
    def rate(dataset: Dataset, workers: int) -> float:
        batches = DataLoader(dataset, 64, True, num_workers=workers, persistent_workers=workers > 0)
        epochs = []
        for _ in range(3):
            started = time.perf_counter()
            epochs.append(sum(len(b["input"]) for b in batches) / (time.perf_counter() - started))
        return median(epochs)

    # VOC's photographs are larger. Any digit of their names will do for a class.
    for name, data, pattern in (
        ("pacs", pacs, "{domain}/{class}/*"),
        ("photos", voc, "**/JPEGImages/2007_00{class}*"),
    ):
        settings = [f"images={pattern}", "baseline.model=none", "split.protocol=holdout"]
        project = add(folder / f"loader-{name}", name, "domain-folders", data, *settings)
        timed(project, "dvc", "repro", "check")
        benchmark = foldproof.load(name, project)
        cached = benchmark.folds[0].dataset("train", size=SIZE)
        paths = benchmark.samples.set_index("sample_id").rel_path[cached.ids]
        raw = RawFiles([project / "data/raw" / name / path for path in paths])
        for workers in (0, 2):
            ours, theirs = rate(cached, workers), rate(raw, workers)
            show(f"DataLoader, {name}, {workers} workers", ours, theirs, "images/s", ours / theirs)


def episodes(folder: Path, pacs: Path, voc: Path) -> None:
    """Both find the class by masked average pooling.

    Ours is all of `dvc repro` from raw files, and scores as many one-shot episodes besides.
    """
    settings = ["baseline.model=prototype", "split.episode_seeds=1"]
    project = add(
        folder / "voc", "voc", "pascal5i", voc, *settings, f"split.episodes={EPISODES // 4}"
    )
    ours, _ = timed(project, "dvc", "repro")

    benchmark, on = foldproof.load("voc", project), best_device()
    backbone = find_backbone("facebook/dinov2-small", project)
    body, normalize = backbone.load().to(on).eval(), NormalizeImages(backbone.mean, backbone.std)
    samples, table = benchmark.samples.set_index("sample_id"), benchmark.folds[0].episodes()
    table = table[table.shots == 5]
    started = time.perf_counter()
    for episode in table[:EPISODES_TIMED].itertuples():
        rows = samples.loc[[episode.query, *episode.supports]]
        images = (Image.open(project / "data/raw/voc" / path) for path in rows.rel_path)
        pixels = np.array([each.convert("RGB").resize((EPISODE_SIZE,) * 2) for each in images])
        with torch.no_grad(), torch.autocast(on.type, torch.bfloat16, has_fast_bfloat16(on)):
            maps = body.maps(normalize(torch.from_numpy(pixels)).to(on), [1.0]).cpu()
        masks = (Image.open(project / "data/masks/voc" / path) for path in rows["mask"][1:])
        ids = np.array([mask.resize(maps.shape[1:3], Image.NEAREST) for mask in masks])
        inside = torch.from_numpy(ids == benchmark.folds[0].classes.index(episode.classes[0]))
        functional.cosine_similarity(maps[0], maps[1:][inside].mean(dim=0), dim=-1)
    theirs = (time.perf_counter() - started) * EPISODES / EPISODES_TIMED
    show(f"{EPISODES:,} five-shot episodes, from cold", ours, theirs, "s", theirs / ours)


def start(folder: Path, pacs: Path, voc: Path) -> None:
    (project := folder / "demos").mkdir(parents=True)
    timed(project, "foldproof", "init", "--demo")
    print(f"dvc repro of all demos: {timed(project, 'dvc', 'repro')[0]:.1f} s")
    for command in (("dvc", "repro"), ("foldproof", "--help")):
        seconds = median(timed(project, *command)[0] for _ in range(5))
        print(f"{' '.join(command)}, with nothing to do: {seconds:.2f} s")


ROWS = {row.__name__: row for row in (versions, loader, episodes, start)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pacs", type=Path)
    parser.add_argument("--voc", type=Path)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    options = parser.parse_args()
    for row in options.only:
        ROWS[row](options.folder, options.pacs, options.voc)
