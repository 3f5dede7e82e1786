"""Time `fine-tune` with ResNet-50 on PACS beside DomainBed's ERM loop, in images a second.

python gpu_training.py FOLDER PACS --domainbed CHECKOUT --peers PYTHON [--steps N] [--backbone NAME]

Both use batches of 96 at 224 pixels, frozen batch norm, crops, mirroring and colour jitter. Each
side's rate leaves out start-up and validation: ours comes from the difference between a long and
a short run, which validate equally often.
"""

import argparse
import io
import json
import os
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from foldproof.cli import main as cli
from foldproof.utils.hashing import hash_folder
from projects import add, show, timed

BATCH_SIZE = 96
SHORT_RUN_STEPS = 20
DOMAINS = ("art_painting", "cartoon", "photo", "sketch")
# The network of DomainBed's paper: torchvision's ResNet-50, with batch norm frozen.
DOMAINBED_HPARAMS = {"resnet50_augmix": False, "freeze_bn": True}
MODES = {
    "default": {},
    "fastest kernels": {"FOLDPROOF_DETERMINISTIC": "0"},
    "compiled": {"FOLDPROOF_COMPILE": "inductor"},
    "fastest kernels, compiled": {"FOLDPROOF_DETERMINISTIC": "0", "FOLDPROOF_COMPILE": "inductor"},
}


def domainbed_rate(folder: Path, pacs: Path, checkout: Path, python: str, steps: int) -> float:
    """Run DomainBed's own script, and return its rate over the second half of the steps."""
    (folder / "PACS").mkdir()
    for domain in DOMAINS:
        (folder / "PACS" / domain).symlink_to(pacs.resolve() / domain)
    options = ["--data_dir", folder, "--dataset", "PACS", "--output_dir", folder / "domainbed"]
    options += ["--steps", steps, "--checkpoint_freq", steps // 2, "--skip_model_save"]
    options += ["--hparams", json.dumps(DOMAINBED_HPARAMS)]
    timed(checkout, python, "-m", "domainbed.scripts.train", *options)
    last = (folder / "domainbed/results.jsonl").read_text().splitlines()[-1]
    return BATCH_SIZE / json.loads(last)["step_time"]


def run(*arguments: str) -> float:
    """Run a command in this process, which spares the timings torch's import. Return seconds."""
    started = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        if status := cli.run(arguments):
            raise SystemExit(status)
    return time.perf_counter() - started


def train(steps: int) -> tuple[float, str]:
    """Train for so many steps, and return the seconds and the hash of what was written."""
    run("add", "pacs", "--set", f"baseline.steps={steps}")
    return run("stage", "train", "pacs"), hash_folder(Path("data/models/pacs"))


def time_mode(mode: str, steps: int, their_rate: float) -> None:
    """Print a mode's rate, what its first run costs, and whether its weights repeat."""
    with patch.dict(os.environ, MODES[mode]):
        # The first run also chooses kernels and compiles.
        first_seconds, first_hash = train(SHORT_RUN_STEPS)
        short_seconds, short_hash = train(SHORT_RUN_STEPS)
        long_seconds, _ = train(SHORT_RUN_STEPS + steps)
    rate = steps * BATCH_SIZE / (long_seconds - short_seconds)
    show(f"fine-tune, {mode}", rate, their_rate, "images/s", rate / their_rate)
    weights = "repeat" if first_hash == short_hash else "differ"
    print(f"  The first run took {first_seconds - short_seconds:.0f} s more. Weights {weights}.")


def main(folder: Path, pacs: Path, domainbed: Path, peers: str, steps: int, backbone: str) -> None:
    folder = folder.resolve()
    settings = ["baseline.model=fine-tune", f"baseline.backbone={backbone}"]
    project = add(
        folder / "project", "pacs", "pacs", pacs, *settings, "split.test_domains=art_painting"
    )
    their_rate = domainbed_rate(folder, pacs, domainbed, peers, steps)
    with chdir(project):
        for stage in ("convert", "manifest", "split", "check", "cache"):
            run("stage", stage, "pacs")
        for mode in MODES:
            time_mode(mode, steps, their_rate)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pacs", type=Path)
    parser.add_argument("--domainbed", type=Path, required=True)
    parser.add_argument("--peers", required=True, help="a Python that runs DomainBed")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--backbone", default="microsoft/resnet-50", help="or a folder of it")
    main(**vars(parser.parse_args()))
