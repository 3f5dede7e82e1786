"""YOLO's poses, polygons and oriented boxes, which can have equally many numbers."""

import numpy as np
import pytest

from foldproof.data.annotations.boxes.yolo_rows import detect_long_rows
from foldproof.utils.errors import InputError
from helpers import draw, write


def random_box(rng, largest):
    size = rng.uniform(largest / 4, largest, 2)
    return rng.uniform(size / 2, 1 - size / 2), size


def pose(rng, largest, n_points, n_values):
    centre, size = random_box(rng, largest)
    points = centre + size * rng.uniform(-0.5, 0.5, (n_points, 2))
    points = np.column_stack([points, rng.integers(1, 3, n_points)])
    points[rng.random(n_points) < 0.2] = 0
    return [*centre, *size, *points[:, :n_values].ravel()]


def polygon(rng, largest, n_vertices):
    centre, size = random_box(rng, largest)
    angles = rng.uniform(0, 7) + (np.arange(n_vertices) + rng.random(n_vertices) / 2) * (
        2 * np.pi / n_vertices
    )
    return (centre + size / 2 * np.column_stack([np.cos(angles), np.sin(angles)])).ravel()


def oriented_box(rng, largest):
    centre, size = random_box(rng, largest)
    first, second = polygon(rng, largest, 4).reshape(4, 2)[:2] * size / 2
    return (centre + np.array([first, second, -first, -second])).ravel().round(6)


def detect(rows):
    try:
        return detect_long_rows(rows, [], "a.txt")
    except InputError:
        return "refused"


@pytest.mark.parametrize("largest", [0.1, 0.4, 0.9])
def test_neither_kind_is_taken_for_the_other(largest):
    rng = np.random.default_rng(0)
    for count in (1, 2, 4, 17):
        assert detect([pose(rng, largest, count, 3) for _ in range(50)]) == "poses"
        verdict = detect([pose(rng, largest, count, 2) for _ in range(50)])
        assert verdict == "poses" or (verdict == "refused" and largest > 0.1)
        assert detect([polygon(rng, largest, count + 2) for _ in range(50)]) == "polygons"
    assert detect([oriented_box(rng, largest) for _ in range(50)]) == "polygons"


@pytest.mark.parametrize(
    ("points", "shape"), [(".45 .45 .55 .55", "[2, 2]"), (".45 .45 .9 .55 .55 .7", "[2, 3]")]
)
def test_any_yaml_file_declares_the_poses_and_their_names(work, points, shape):
    draw(work.raw, "images/0.png")
    write(work.raw / "labels/0.txt", f"0 .5 .5 .5 .25 {points}\n")
    write(work.raw / "config/hands.yml", f"kpt_shape: {shape}\nnames: [hand]\n")
    write(work.raw / "other.yaml", "not: [valid")
    work.dataset = {"sources": [{"images": "**", "boxes": "**.txt"}]}
    work.task, work.split = "detection", {"version": "v1", "protocol": "holdout"}
    work.run("manifest")
    corners = work.table("boxes")[["x_min", "y_min", "x_max", "y_max"]].astype(float)
    assert corners.to_numpy().tolist() == [[12, 18, 36, 30]]
    assert work.table("classes").canonical_name.tolist() == ["hand"]
