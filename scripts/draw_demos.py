"""Draw the demos' raw files.

They are committed, not drawn at installation, so that every machine has the same bytes
whatever its image library. Run this only to change the demo, and then give it a new split.
"""

import math
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter

DEMOS = Path(__file__).parents[1] / "pipeline" / "foldproof" / "project" / "setup" / "demos"
SIDE, OVERSAMPLING, PER_CLASS = 64, 4, 24
CANVAS = SIDE * OVERSAMPLING
WORLD = (CANVAS, CANVAS)

Colour = tuple[int, ...]
# Each style's range of levels for the ground and for the shape, and how often shapes are filled.
STYLES = {
    "chalk": ((40, 150), (215, 255), 0.3),
    "ink": ((150, 255), (0, 50), 0.3),
    "neon": ((0, 100), (130, 255), 0.7),
    "paint": ((130, 255), (0, 120), 0.7),
}
# The distance from the centre to each corner.
OUTLINES = {"circle": [0.85] * 40, "star": [1.15, 0.45] * 5, "triangle": [1.15] * 3}
THINGS = {
    "ruby": (210, 50, 50),
    "jade": (50, 190, 70),
    "cobalt": (50, 70, 210),
    "amber": (215, 190, 50),
    "orchid": (200, 60, 200),
    "lagoon": (50, 190, 200),
}


def colour(chance: random.Random, levels: tuple[int, int]) -> Colour:
    return tuple(chance.randint(*levels) for _ in range(3))


def cluttered_ground(chance: random.Random, levels: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", (CANVAS, CANVAS), colour(chance, levels))
    for _ in range(14):
        ends = [chance.uniform(-0.2, 1.2) * CANVAS for _ in range(4)]
        ImageDraw.Draw(image).line(ends, colour(chance, levels), chance.randint(12, 40))
    return image


def draw_shape(chance: random.Random, style: str, shape: str) -> Image.Image:
    ground, ink, filled = STYLES[style]
    image = cluttered_ground(chance, ground)
    x, y, radius = (CANVAS * chance.uniform(*span) for span in [(0.38, 0.62)] * 2 + [(0.22, 0.32)])
    turn, step = chance.uniform(0, math.tau), math.tau / len(OUTLINES[shape])
    corners = []
    for number, reach in enumerate(OUTLINES[shape]):
        angle = turn + number * step
        corners.append((x + radius * reach * math.cos(angle), y + radius * reach * math.sin(angle)))
    pen, paint = ImageDraw.Draw(image), colour(chance, ink)
    pen.line([*corners, *corners[:2]], paint, 12, joint="curve")
    if chance.random() < filled:
        pen.polygon(corners, paint)
    for _ in range(12):
        spot = (chance.uniform(0, CANVAS), chance.uniform(0, CANVAS))
        pen.circle(spot, chance.uniform(4, 8), colour(chance, ink))
    return image.reduce(OVERSAMPLING).quantize(32)


def draw_classification_demo(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    chance = random.Random(0)
    for style in STYLES:
        for shape in OUTLINES:
            (folder := root / style / shape).mkdir(parents=True)
            for number in range(PER_CLASS):
                draw_shape(chance, style, shape).save(folder / f"{number:02}.png", optimize=True)
    # The planted faults: a copy across domains, a broken file and a second spelling.
    shutil.copy(root / "paint/star/07.png", root / "neon/star/24.png")
    (root / "ink/circle/24.png").write_bytes((root / "ink/circle/00.png").read_bytes()[:300])
    (root / "chalk/triangle").rename(root / "chalk/Triangle")


def draw_video(chance: random.Random, frames: int) -> Iterator[tuple[Image.Image, Image.Image]]:
    """A camera that drifts over tissue with one bright spot."""
    tint = colour(chance, (30, 140))
    tissue = Image.blend(cluttered_ground(chance, (0, 200)), Image.new("RGB", WORLD, tint), 0.6)
    spot, corners = Image.new("L", WORLD), []
    for step in range(12):
        radius, angle = CANVAS * chance.uniform(0.09, 0.14), step * math.tau / 12
        corners.append(
            (CANVAS / 2 + radius * math.cos(angle), CANVAS / 2 + radius * math.sin(angle))
        )
    ImageDraw.Draw(spot).polygon(corners, 255)
    tissue.paste(colour(chance, (130, 255)), mask=spot.filter(ImageFilter.GaussianBlur(3)))
    turn, phase = chance.uniform(0, 360), chance.uniform(0, math.tau)
    for frame in range(frames):
        x, y = (CANVAS * (0.22 + 0.1 * wave(phase + frame / 3)) for wave in (math.cos, math.sin))
        window = (x, y, x + CANVAS * 0.56, y + CANVAS * 0.56)
        image, mask = (
            layer.rotate(turn + 5 * frame).resize((SIDE, SIDE), Image.Resampling.BOX, window)
            for layer in (tissue, spot)
        )
        yield image, mask


def draw_segmentation_demo(root: Path) -> None:
    """Frames are numbered straight through, so nothing but the pictures tells the videos apart."""
    shutil.rmtree(root, ignore_errors=True)
    chance = random.Random(0)
    frames = [frame for _ in range(15) for frame in draw_video(chance, chance.randint(9, 14))]
    for folder in ("images", "masks"):
        (root / folder).mkdir(parents=True)
    for number, (image, mask) in enumerate(frames, 1):
        image.save(root / f"images/{number}.jpg", quality=85)
        mask.save(root / f"masks/{number}.png", optimize=True)
    # The planted faults, beside the videos: a mask of another size and one without an image.
    frames[19][1].reduce(2).save(root / "masks/20.png")
    frames[0][1].save(root / "masks/999.png")


def draw_scene(chance: random.Random, kinds: list[int]) -> tuple[Image.Image, Image.Image]:
    """Things on grey clutter. Each kind has its own colour, and a void rim in the mask."""
    image = cluttered_ground(chance, (40, 200)).convert("L").convert("RGB")
    mask = Image.new("P", (SIDE, SIDE))
    mask.putpalette(
        [0, 0, 0, *(level for paint in THINGS.values() for level in paint)] + [255] * 747
    )
    for kind in kinds:
        x, y, radius = (chance.uniform(*span) for span in ((16, 48), (16, 48), (9, 16)))
        sides, turn = chance.randint(3, 7), chance.uniform(0, 360)
        paint = tuple(level + chance.randint(-40, 40) for level in list(THINGS.values())[kind - 1])
        large = tuple(OVERSAMPLING * each for each in (x, y, radius))
        ImageDraw.Draw(image).regular_polygon(large, sides, turn, paint)
        ImageDraw.Draw(mask).regular_polygon((x, y, radius), sides, turn, kind, 255)
    return image.reduce(OVERSAMPLING), mask


def draw_few_shot_demo(root: Path) -> None:
    """In VOC's layout. Every third picture has two kinds, so that folds must drop some."""
    shutil.rmtree(root, ignore_errors=True)
    for folder in ("JPEGImages", "SegmentationClass", "ImageSets/Segmentation"):
        (root / folder).mkdir(parents=True)
    chance, ids = random.Random(0), [f"{number:03}" for number in range(150)]
    for number, id_ in enumerate(ids):
        others = [chance.randint(1, 6)] if chance.random() < 1 / 3 else []
        image, mask = draw_scene(chance, [*others, number % 6 + 1])
        image.save(root / f"JPEGImages/{id_}.jpg", quality=85)
        mask.save(root / f"SegmentationClass/{id_}.png")
    for part, listed in (("train", ids[:96]), ("val", ids[96:])):
        (root / f"ImageSets/Segmentation/{part}.txt").write_text("\n".join(listed) + "\n")


if __name__ == "__main__":
    draw_classification_demo(DEMOS / "demo")
    draw_segmentation_demo(DEMOS / "demo-masks")
    draw_few_shot_demo(DEMOS / "demo-few-shot")
