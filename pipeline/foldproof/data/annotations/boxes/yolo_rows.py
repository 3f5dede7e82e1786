"""Tell YOLO's poses from its polygons, whose rows may have equally many numbers.

A pose is a box followed by key points, each with 2 values, or with a visibility as its third.
"""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from foldproof.utils.errors import InputError
from foldproof.utils.yaml_files import read_yaml

type LongRows = Literal["poses", "polygons"]

BOX_LENGTH = 4
_VISIBILITIES = (0, 1, 2)
# How far a box may pass the image's edge, and a key point its box, as fractions of each.
_IMAGE_MARGIN = 0.02
_BOX_MARGIN = 0.25
# An oriented box's diagonals cross in their middles, to within this fraction of the image.
_MIDPOINT_TOLERANCE = 0.002
_NEARLY_ALL = 0.9
_HALF = 0.5
_ADVICE = "Say which with `long_rows: poses` or `long_rows: polygons` on the source."


class PoseDeclaration(NamedTuple):
    """A YAML file with `kpt_shape`."""

    path: Path
    # How many numbers follow the class in each of its rows.
    row_length: int
    has_names: bool


def find_pose_declarations(paths: Iterable[Path]) -> list[PoseDeclaration]:
    """Return those of these YAML files that declare key points."""
    declarations = []
    for path in paths:
        # Any other YAML file may be in a dialect that we cannot read.
        if b"kpt_shape" not in path.read_bytes():
            continue
        content = read_yaml(path)
        match content.get("kpt_shape"):
            case None:
                continue
            case [int(n_points), 2 | 3 as n_values] if n_points > 0:
                row_length = BOX_LENGTH + n_points * n_values
                declarations.append(PoseDeclaration(path, row_length, "names" in content))
            case other:
                raise InputError(
                    f"{path}: expected a `kpt_shape` such as [17, 3], with 2 or 3 values for each "
                    f"key point, found {other}. Correct it."
                )
    return declarations


def detect_long_rows(
    rows: Sequence[Sequence[float]], declarations: Collection[PoseDeclaration], where: str
) -> LongRows:
    """Decide what a dataset's rows of more than four numbers are, or raise if that is unclear.

    `where` is the file and line of the first of them.
    """
    lengths = set(map(len, rows))
    if declarations:
        if lengths <= {declaration.row_length for declaration in declarations}:
            return "poses"
        declared = next(iter(declarations))
        raise InputError(
            f"{where}: expected a box with key points, {declared.row_length} numbers as "
            f"{declared.path.name} says, found rows of {sorted(lengths)[:5]} numbers. {_ADVICE}"
        )
    # Every pose of a dataset has as many key points.
    if len(lengths) != 1:
        return "polygons"
    values = np.array(rows)
    rest = values[:, BOX_LENGTH:]
    if rest.shape[1] % 3 == 0 and np.isin(rest[:, 2::3], _VISIBILITIES).all():
        points = rest.reshape(len(rest), -1, 3)[..., :2]
        if rest.max() == max(_VISIBILITIES) or _fits_pose(values, points).mean() >= _HALF:
            return "poses"
    if rest.shape[1] % 2:
        # These are neither, and reading them as polygons says so.
        return "polygons"

    vertices = values.reshape(len(values), -1, 2)
    pose_share = _fits_pose(values, vertices[:, 2:]).mean()
    polygon_share = _fits_polygon(vertices).mean()
    if pose_share < _HALF or _is_oriented_box(vertices).mean() >= _HALF:
        return "polygons"
    if polygon_share >= _NEARLY_ALL > pose_share:
        return "polygons"
    if pose_share >= _NEARLY_ALL and polygon_share < _HALF:
        return "poses"
    raise InputError(
        f"{where}: expected to tell polygons from boxes with key points, found rows of "
        f"{values.shape[1]} numbers that fit both. {_ADVICE} A YAML file with `kpt_shape` beside "
        "the data also settles it."
    )


def _fits_pose(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Say whether each row starts with a box that lies in the image and holds most `points`."""
    centres, sizes = values[:, None, :2], values[:, None, 2:BOX_LENGTH]
    is_in_image = (np.abs(centres - 0.5) + sizes / 2 <= 0.5 + _IMAGE_MARGIN).all(axis=(1, 2))
    is_in_box = (np.abs(points - centres) <= sizes * (0.5 + _BOX_MARGIN)).all(axis=2)
    is_labelled = (points > 0).any(axis=2)
    n_inside = (is_in_box & is_labelled).sum(axis=1)
    return is_in_image & (n_inside >= _HALF * is_labelled.sum(axis=1))


def _fits_polygon(vertices: np.ndarray) -> np.ndarray:
    """Say whether each second vertex lies near the others, as a box's size does only by chance."""
    others = np.delete(vertices, 1, axis=1)
    is_labelled = (others > 0).any(axis=2, keepdims=True)
    extent = np.ptp(np.where(is_labelled, others, others[:, :1]), axis=1).max(axis=1)
    return np.abs(vertices[:, 1] - vertices[:, 0]).max(axis=1) <= 1.5 * extent


def _is_oriented_box(vertices: np.ndarray) -> np.ndarray:
    """Say whether each row is the four corners of a parallelogram that has an area."""
    if vertices.shape[1] != 4:
        return np.zeros(len(vertices), bool)
    first, second, third, fourth = np.moveaxis(vertices, 1, 0)
    offset = np.abs(first + third - second - fourth).max(axis=1) / 2
    area = np.abs(np.linalg.det(np.stack([second - first, fourth - first], axis=1)))
    return (offset <= _MIDPOINT_TOLERANCE) & (area > _MIDPOINT_TOLERANCE**2)
