"""`fine-tune` with ResNet-50 on PACS, beside DomainBed's ERM loop, in images a second.

python gpu_training.py FOLDER PACS --domainbed CHECKOUT --peers PYTHON [--steps N]

Both use batches of 96 at 224 pixels, with crops, mirroring and colour jitter. Each side's rate
leaves out start-up: ours is from the difference between a long and a short run.
"""

import argparse
import json
import os
from pathlib import Path

from projects import add, show, stage, timed

BATCH = 96
MODES = {
    "deterministic": {},
    "fastest kernels": {"FOLDPROOF_DETERMINISTIC": "0"},
    "fastest kernels, compiled": {"FOLDPROOF_DETERMINISTIC": "0", "FOLDPROOF_COMPILE": "inductor"},
}


def domainbed_rate(folder: Path, pacs: Path, checkout: Path, python: str, steps: int) -> float:
    (folder / "PACS").symlink_to(pacs.resolve())
    options = ["--data_dir", folder, "--dataset", "PACS", "--output_dir", folder / "domainbed"]
    options += ["--steps", steps, "--checkpoint_freq", steps // 2, "--skip_model_save"]
    timed(checkout, python, "-m", "domainbed.scripts.train", *options)
    last = (folder / "domainbed/results.jsonl").read_text().splitlines()[-1]
    return BATCH / json.loads(last)["step_time"]


def main(folder: Path, pacs: Path, domainbed: Path, peers: str, steps: int) -> None:
    settings = ["baseline.model=fine-tune", "split.test_domains=art_painting"]
    project = add((folder := folder.resolve()) / "project", "pacs", "pacs", pacs, *settings)
    timed(project, "dvc", "repro", "cache")
    theirs = domainbed_rate(folder, pacs, domainbed, peers, steps)
    for mode, variables in MODES.items():
        os.environ |= variables
        seconds = []
        # The first run fills the compiler's cache.
        for count in (20, 20, 20 + steps):
            timed(project, "foldproof", "add", "pacs", "--set", f"baseline.steps={count}")
            seconds.append(stage(project, "train", "pacs")[0])
        ours = steps * BATCH / (seconds[2] - seconds[1])
        show(f"fine-tune, {mode}", ours, theirs, "images/s", ours / theirs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pacs", type=Path)
    parser.add_argument("--domainbed", type=Path, required=True)
    parser.add_argument("--peers", required=True, help="a Python that runs DomainBed")
    parser.add_argument("--steps", type=int, default=1000)
    main(**vars(parser.parse_args()))
