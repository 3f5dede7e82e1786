"""Stack the frames of a series into a volume, in the order of their positions in the patient."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from foldproof.data.modalities.dicom.files import without_quoting_errors
from foldproof.data.modalities.dicom.pixels import Frames
from foldproof.data.modalities.volume.nifti import Volume
from foldproof.utils.errors import UnreadableError

# DICOM's x and y point left and back, and NIfTI's right and forward.
_TO_NIFTI_AXES = np.diag([-1.0, -1.0, 1.0, 1.0])
# Frames closer than this many millimetres lie at one position.
_SAME_POSITION = 0.01
# A slice may lie this share of a step from its place on the grid, as rounding puts it.
_MAX_OFFSET = 0.1
_AXIS_TOLERANCE = 1e-3


class Slice(NamedTuple):
    """One frame, and where its header says that it lies."""

    # The instance's number, and the frame's within it.
    number: tuple[int, int]
    values: np.ndarray
    # The place of its first pixel, or None if that is not stated.
    position: np.ndarray | None
    # [2, 3]: the step to the next column, and to the next row.
    axes: np.ndarray
    thickness: float


def read_slices(frames: Frames) -> list[Slice]:
    """Return the frames of one file in the scanner's units."""
    slices = []
    with without_quoting_errors():
        instance = int(frames.dataset.get("InstanceNumber") or 0)
        for number, values in enumerate(frames.measured()):
            position = frames.settings("PlanePositionSequence", number).get("ImagePositionPatient")
            plane = frames.settings("PlaneOrientationSequence", number)
            measures = frames.settings("PixelMeasuresSequence", number)
            directions = _numbers(plane.get("ImageOrientationPatient"), [1, 0, 0, 0, 1, 0])
            # The spacing between rows comes first.
            spacing = _numbers(measures.get("PixelSpacing"), [1, 1])[::-1]
            axes = directions.reshape(2, 3) * spacing.reshape(2, 1)
            place = np.array(position, float).reshape(3) if position else None
            thickness = float(measures.get("SliceThickness") or 1)
            if place is not None and (offsets := frames.dataset.get("GridFrameOffsetVector")):
                shifts = np.ravel(offsets).astype(float)
                place += np.cross(*directions.reshape(2, 3)) * (shifts[number] - shifts[0])
            elif frames.count > 1 and "PerFrameFunctionalGroupsSequence" not in frames.dataset:
                place = None
            values = values.astype(np.float32) if values.dtype.kind == "f" else values
            slices.append(Slice((instance, number), values, place, axes, thickness))
    return slices


def stack_slices(slices: Sequence[Slice]) -> Volume:
    """Return the volume. Frames that share their positions, as echoes do, become its channels."""
    first = slices[0]
    for other in slices:
        if other.values.shape != first.values.shape:
            raise UnreadableError("its slices differ in size")
        if not np.allclose(other.axes, first.axes, atol=_AXIS_TOLERANCE):
            raise UnreadableError("its slices differ in orientation or spacing")
    normal = np.cross(*first.axes)
    if not np.linalg.norm(normal) > 0:
        raise UnreadableError("not a volume of numbers on a grid")
    normal /= np.linalg.norm(normal)

    layers = _into_layers(sorted(slices, key=lambda each: each.number), normal)
    origin, step = layers[0][0].position, normal * abs(first.thickness or 1)
    if origin is not None and len(layers) > 1:
        positions = np.array([layer[0].position for layer in layers])
        step = (positions[-1] - origin) / (len(layers) - 1)
        offsets = positions - origin - np.outer(range(len(layers)), step)
        if np.abs(offsets).max() > _MAX_OFFSET * np.linalg.norm(step):
            raise UnreadableError("its slices are unevenly spaced, or some are missing")
    affine = np.eye(4)
    affine[:3] = np.column_stack([*first.axes, step, np.zeros(3) if origin is None else origin])

    voxels = np.stack([np.dstack([each.values for each in layer]) for layer in layers], axis=2)
    voxels = voxels.swapaxes(0, 1)
    return Volume(voxels[..., 0] if voxels.shape[3] == 1 else voxels, _TO_NIFTI_AXES @ affine)


def _into_layers(slices: Sequence[Slice], normal: np.ndarray) -> list[list[Slice]]:
    """Return the slices at each position along `normal`. Without positions, numbers order them."""
    if any(each.position is None for each in slices):
        if len({each.number for each in slices}) < len(slices):
            raise UnreadableError("its slices have neither positions nor distinct numbers")
        return [[each._replace(position=None)] for each in slices]
    heights = np.array([each.position for each in slices]) @ normal
    order = np.argsort(heights)
    starts = np.flatnonzero(np.diff(heights[order]) > _SAME_POSITION) + 1
    layers = [[slices[index] for index in sorted(same)] for same in np.split(order, starts)]
    if len(set(map(len, layers))) > 1:
        raise UnreadableError("some of its slices are repeated or missing")
    return layers


def _numbers(stated: Any, default: list[int]) -> np.ndarray:
    return np.array(stated or default, float)
