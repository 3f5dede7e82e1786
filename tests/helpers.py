"""Small datasets, projects and manifests for the tests."""

import json
import re
import shutil
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image, ImageOps

from foldproof import __version__
from foldproof.cli import main as cli
from foldproof.data.manifest.info import DatasetInfo
from foldproof.data.manifest.tables import Manifest
from foldproof.links.exact import exact_links
from foldproof.links.groups import add_group_columns
from foldproof.project.stages import STAGES
from foldproof.splits.checks.leaks import check_folds
from foldproof.splits.storage import read_split
from foldproof.utils.csv_files import read_csv

REPOSITORY = Path(__file__).parents[1]
TINY = {"model": "fine-tune", "backbone": "tiny", "size": 16, "steps": 20, "batch_size": 16}
TINTS = {"cat": (90, 0, 0), "dog": (0, 0, 90), "owl": (0, 90, 0)}


def picture(seed, tint=(0, 0, 0), size=(48, 48)):
    """Blotches that no other seed has."""
    blotches = np.random.default_rng(zlib.crc32(str(seed).encode())).integers(0, 160, (12, 12, 3))
    return Image.fromarray((blotches + tint).astype(np.uint8)).resize(size, Image.BICUBIC)


def scene(seed, side=160):
    """A picture with detail at every scale, as a photograph has."""
    random, layers = np.random.default_rng(seed), []
    for cells in (3, 6, 12, 24, 48):
        noise = Image.fromarray(random.integers(0, 256, (cells, cells, 3), dtype=np.uint8))
        layers.append(np.asarray(noise.resize((side, side), Image.BICUBIC)))
    mixed = Image.fromarray(np.average(layers, 0, [8, 5, 3, 2, 1]).astype(np.uint8))
    return ImageOps.autocontrast(mixed, 2)


def film(seed, frames=20):
    """A camera that pans too fast for any two frames to be near-copies."""
    light = ["red", "blue", "green", "yellow", "purple", "cyan"][seed % 6]
    world = Image.blend(scene(seed, 640), Image.new("RGB", (640, 640), light), 0.2)
    for number in range(frames):
        left, top = 20 * number, 100 + 60 * np.sin(number / 2)
        yield (
            world.crop((left, top, left + 200, top + 200))
            .rotate(20 * (number % 2))
            .crop((25, 25, 175, 175))
        )


def save(root, images):
    for path, image in images.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        image.save(root / path)


def draw(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        tint = next((tint for name, tint in TINTS.items() if name in path), (0, 0, 0))
        picture(path, tint).save(root / path)


def lesion(seed, size=(48, 40)):
    """A picture with one bright disc, and the disc."""
    x, y, radius = np.random.default_rng(zlib.crc32(str(seed).encode())).uniform(size=3)
    rows, columns = np.ogrid[: size[1], : size[0]]
    centre = (0.3 + 0.4 * y) * size[1], (0.3 + 0.4 * x) * size[0]
    disc = np.hypot(rows - centre[0], columns - centre[1]) < (0.15 + 0.1 * radius) * size[1]
    pixels = np.array(picture(seed, size=size))
    pixels[disc] = pixels[disc] // 4 + 190
    return Image.fromarray(pixels), disc


COLOURS = {
    "red": (230, 20, 20), "lime": (20, 230, 20), "blue": (20, 20, 230),
    "cyan": (20, 230, 230), "pink": (230, 20, 230), "gold": (230, 230, 20),
}  # fmt: skip


def patches(seed, class_ids, size=(48, 40)):
    """A picture with a coloured box for each class, and its ids, with void under each box."""
    random = np.random.default_rng(zlib.crc32(str(seed).encode()))
    pixels, ids = (
        np.array(picture(seed, size=size).convert("L").convert("RGB")),
        np.zeros(size[::-1], np.uint8),
    )
    for place, class_id in enumerate(class_ids):
        top, left = random.integers(2, 18), 24 * place + random.integers(1, 7)
        box = slice(top, top + random.integers(12, 20)), slice(left, left + random.integers(12, 18))
        pixels[box] = pixels[box] // 2 + np.array(list(COLOURS.values())[class_id - 1]) * 0.7
        ids[box], ids[box[0].stop, box[1]] = class_id, 255
    return Image.fromarray(pixels), ids


def draw_classes(root, count=120):
    """Every fourth picture has two classes."""
    for number in range(count):
        first = number % 6
        second = [(first + 1 + number // 6 % 5) % 6 + 1] if number // 6 % 4 == 0 else []
        image, ids = patches(number, [first + 1, *second])
        save(root, {f"images/{number}.png": image, f"masks/{number}.png": Image.fromarray(ids)})


def draw_pairs(root, names, size=(48, 40)):
    for name in names:
        image, disc = lesion(f"{root.name}/{name}", size)
        save(root, {f"images/{name}.png": image, f"masks/{name}.png": Image.fromarray(disc)})


def grid(domains="abc", classes=("cat", "dog"), numbers=range(10)):
    return [f"{d}/{c}/{n}.png" for d in domains for c in classes for n in numbers]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def snapshot(*folders):
    return {
        str(path): path.read_bytes()
        for folder in folders
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def groups_of(work, column="group"):
    """Build the manifest, and return the sorted ids of each group of several samples."""
    work.run("manifest")
    return sorted(sorted(ids) for _, ids in work.table().groupby(column).sample_id if len(ids) > 1)


def shell(folder, *command, status=0):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert (done.returncode == 0) == (status == 0), done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


class Workspace:
    """One dataset and one benchmark, both called `set`. Edit the three dicts, then `run`."""

    def __init__(self, root, capsys):
        self.root, self.capsys = root, capsys
        self.raw, self.curated = root / "data/raw/set", root / "data/curated/set"
        self.dataset = {"sources": [{"layout": "files", "images": "{domain}/{class}/*"}]}
        self.split = {"version": "v1", "protocol": "leave-domains-out"}
        self.baseline = {"model": "none"}
        self.task, self.scoring = "classification", {}
        write(root / "dvc.yaml", "")
        write(root / "params.yaml", "")

    def use_masks(self, **source):
        self.dataset = {"sources": [{"images": "images/{id}", "masks": "masks/{id}", **source}]}
        self.task, self.split = "segmentation", {"version": "v1", "protocol": "holdout"}

    def use_episodes(self, **split):
        self.use_masks()
        self.dataset |= {"classes": ["background", *COLOURS], "links": {"near": False}}
        self.task = "few-shot-segmentation"
        sizes = {"episodes": 30, "episode_seeds": 2, "validation_episodes": 12, "shots": [1, 3]}
        self.split = {"version": "v1", "protocol": "class-folds", "folds": 2, **sizes, **split}

    def mask(self, sample_id):
        return np.asarray(
            Image.open(self.root / "data/masks/set" / self.table()["mask"][sample_id])
        )

    def command(self, *arguments, status=0):
        found = cli.run([str(argument) for argument in arguments])
        output = "".join(self.capsys.readouterr())
        assert found == status, output
        return output

    def run(self, last="evaluate", status=0, first="convert"):
        """Run the stages up to `last`, which must end with `status`. Gives all that they print."""
        benchmark = {"dataset": "set", "task": self.task, "scoring": self.scoring}
        params = {
            "foldproof": __version__,
            "datasets": {"set": self.dataset},
            "benchmarks": {"set": benchmark | {"split": self.split, "baseline": self.baseline}},
        }
        write(self.root / "params.yaml", yaml.safe_dump(params))
        return "".join(
            self.command("stage", stage, "set", status=status if stage == last else 0)
            for stage in STAGES[STAGES.index(first) : STAGES.index(last) + 1]
        )

    def json(self, path):
        return json.loads((self.root / path).read_text())

    def table(self, name="samples"):
        table = read_csv(self.root / f"data/manifests/set/{name}.csv")
        return table.set_index(table.columns[0], drop=False).rename_axis(None)

    def folds(self, version="v1"):
        return self.json(f"data/splits/set/{version}.json")["folds"]

    @property
    def card(self):
        return (self.root / "data/manifests/set/README.md").read_text()

    @property
    def findings(self):
        return {each["code"]: each for each in self.json("metrics/set/findings.json")["findings"]}

    @property
    def metrics(self):
        return self.json("metrics/set.json")


def add_and_run(work, folder, *overrides):
    """Add a folder as the reader sees it, and run every stage with a tiny baseline."""
    baseline = [f"baseline.{key}={value}" for key, value in TINY.items()]
    output = work.command("add", "set", "--from", folder, "--set", *baseline, *overrides)
    return output + "".join(work.command("stage", stage, "set") for stage in STAGES)


def manifest_of(rows, links=()):
    """A manifest from dicts that hold `sample_id` and any other column, with no files behind it."""
    defaults = {"domain_id": "a", "class_id": 0, "declared_group": "", "err": "", "excluded": ""}
    samples = pd.DataFrame(
        [{**defaults, "split": "", "sha": f"sha-{row['sample_id']}", **row} for row in rows]
    ).sort_values("sample_id", ignore_index=True)
    given = pd.DataFrame([(*link, 0.9) for link in links], columns=["a", "b", "kind", "score"])
    links = pd.concat([exact_links(samples[samples.err == ""]), given]).assign(transform="")
    classes = pd.DataFrame({"class_id": range(50), "canonical_name": [f"c{n}" for n in range(50)]})
    info = DatasetInfo(domain_levels=["domain"])
    return Manifest(add_group_columns(samples, links), pd.DataFrame(), classes, links, info)


def canary(work, spoil):
    """`spoil(ids)` changes raw samples. Doing so to test samples must change nothing trained."""

    def trained():
        for folder in (".foldproof", "data/splits", "metrics"):
            shutil.rmtree(work.root / folder, ignore_errors=True)
        work.run("train")
        name, fold = next(iter(work.folds().items()))
        return fold, snapshot(*(work.root / f"data/{k}/set/{name}" for k in ("caches", "models")))

    fold, before = trained()
    spoil(fold["test"])
    assert trained()[1] == before
    spoil(fold["train"][:3])
    after = trained()[1]
    assert any(path.endswith(".safetensors") and after[path] != before[path] for path in before)


def check_with(work, edit):
    """The codes that the checker gives the stored split once `edit` has had its folds."""
    folds = read_split(work.root / "data/splits/set/v1.json").folds
    edit(folds)
    manifest = Manifest.read(work.root / "data/manifests/set")
    return {finding.code for finding in check_folds(manifest, folds)}


def in_manual(start):
    """The manual's block of code that starts with `start`."""
    text = "".join(page.read_text() for page in sorted(REPOSITORY.glob("docs/**/*.md")))
    return next(b for b in re.findall(r"```\w+\n(.*?)```", text, re.DOTALL) if b.startswith(start))


def run_example(start):
    """On the benchmark `set`, in place of the one that it names."""
    exec(re.sub(r'load\(".*?"\)', 'load("set")', in_manual(start)), {})
