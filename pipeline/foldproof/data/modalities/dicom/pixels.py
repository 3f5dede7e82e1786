"""Decode a DICOM file's frames, as measured values or as a viewer shows them (PS3.3, C.11)."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from pydicom import pixels, uid
lazy from pydicom.pixels import processing

from foldproof.data.modalities.dicom.files import open_dataset, without_quoting_errors
from foldproof.data.modalities.image.limits import MAX_PIXELS, MAX_STACK_PIXELS, TOO_LARGE
from foldproof.utils.errors import UnreadableError

NO_PICTURE = "DICOM without a picture"
_PIXEL_ELEMENTS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
# Ultrasound and secondary captures show a name so often that their own denial is not believed.
_SCREEN_CLASSES = ("Ultrasound", "Secondary Capture")
_SCANNER_CLASSES = ("CT Image", "MR Image", "PET Image", "Positron Emission")


def check_size(width: int, height: int, n_frames: int) -> None:
    """Raise unless a header describes pictures within the limits."""
    if not width or not height:
        raise UnreadableError(NO_PICTURE)
    if width * height > MAX_PIXELS:
        raise UnreadableError(TOO_LARGE)
    if width * height * n_frames > MAX_STACK_PIXELS:
        raise UnreadableError(f"larger than the limit of {MAX_STACK_PIXELS:,} pixels in all frames")


class Frames:
    """The frames of one file. Like `Pages`, it yields each as bytes, in grey or RGB."""

    no_data = None

    def __init__(self, data: bytes) -> None:
        with without_quoting_errors():
            self.dataset = dataset = open_dataset(io.BytesIO(data))
            self.count = max(1, int(dataset.get("NumberOfFrames") or 1))
            width, height = dataset.get("Columns") or 0, dataset.get("Rows") or 0
            check_size(width, height, self.count)
            self.n_pixels = self.count * width * height
            if not any(name in dataset for name in _PIXEL_ELEMENTS):
                raise UnreadableError(NO_PICTURE)

    def __iter__(self) -> Iterator[np.ndarray]:
        with without_quoting_errors():
            for number, values in enumerate(self.measured()):
                yield self._for_display(values, number)

    def measured(self) -> Iterator[np.ndarray]:
        """Yield each frame in the scanner's units, such as Hounsfield's, or else in RGB."""
        dataset = self.dataset
        with without_quoting_errors():
            try:
                pixels.get_decoder(dataset.file_meta.TransferSyntaxUID)
            except NotImplementedError:
                raise UnreadableError("compressed in a way that cannot be decoded") from None
            for number, stored in zip(range(self.count), pixels.iter_pixels(dataset), strict=False):
                if dataset.PhotometricInterpretation == "PALETTE COLOR":
                    yield pixels.apply_color_lut(stored, dataset)[..., :3]
                elif stored.ndim == 3:
                    yield stored
                else:
                    rescale = self.settings("PixelValueTransformationSequence", number)
                    yield pixels.apply_modality_lut(stored, rescale)
            if number + 1 < self.count:
                raise UnreadableError("damaged or cut short")

    def settings(self, sequence: str, number: int) -> Any:
        """Return where a frame's settings of one kind are: its own, the shared ones or the file."""
        own = self.dataset.get("PerFrameFunctionalGroupsSequence") or []
        shared = self.dataset.get("SharedFunctionalGroupsSequence") or []
        groups = [*own[number : number + 1], *shared]
        return next(
            (group.get(sequence)[0] for group in groups if group.get(sequence)), self.dataset
        )

    @property
    def may_show_text(self) -> bool:
        """Whether a name may be burned into the pixels, for all that the header says."""
        dataset = self.dataset
        with without_quoting_errors():
            kind = uid.UID(dataset.get("SOPClassUID") or "").name
            stated = dataset.get("BurnedInAnnotation")
            if any(name in kind for name in _SCREEN_CLASSES) or stated not in ("NO", "", None):
                return True
            is_original = "SECONDARY" not in (dataset.get("ImageType") or ["SECONDARY"])
            return not (stated or (is_original and any(name in kind for name in _SCANNER_CLASSES)))

    def _for_display(self, values: np.ndarray, number: int) -> np.ndarray:
        dataset = self.dataset
        if values.ndim == 3:
            is_palette = dataset.PhotometricInterpretation == "PALETTE COLOR"
            bits = 8 * values.itemsize if is_palette else dataset.BitsStored
            return (values >> max(0, bits - 8)).astype(np.uint8)
        is_plain = values.dtype == np.uint8 and dataset.BitsStored == 8
        grey = _apply_window(values, self.settings("FrameVOILUTSequence", number), is_plain)
        if dataset.PhotometricInterpretation == "MONOCHROME1":
            grey = 1 - grey
        return (np.nan_to_num(grey).clip(0, 1) * 255).round().astype(np.uint8)


def _apply_window(values: np.ndarray, settings: Any, is_plain: bool) -> np.ndarray:
    """Map values to 0–1 by the first look-up table or window, or else over their own range."""
    if tables := settings.get("VOILUTSequence"):
        _, first, bits = tables[0].LUTDescriptor
        # pydicom looks up only whole numbers, and a rescale has made them floats.
        looked_up = processing.apply_voi(np.maximum(values.round().astype(int), first), settings)
        return looked_up / np.float32(2**bits - 1)
    values = values.astype(np.float32)
    centre, width = (_first(settings.get(name)) for name in ("WindowCenter", "WindowWidth"))
    if centre is None or not width or width < 0:
        if is_plain:
            return values / 255
        low, high = np.nanmin(values), np.nanmax(values)
        return (values - low) / (high - low or 1)
    function = settings.get("VOILUTFunction")
    if function == "SIGMOID":
        return (1 + np.tanh(2 * (values - centre) / width)) / 2
    if function != "LINEAR_EXACT":
        centre, width = centre - 0.5, max(width - 1, 1e-6)
    return (values - centre) / width + 0.5


def _first(numbers: Any) -> float | None:
    return None if numbers in (None, "") else float(np.ravel(numbers)[0])
