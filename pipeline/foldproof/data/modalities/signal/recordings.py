"""Read a raw recording from a sound file, a NumPy array or a table."""

import io
import re
from pathlib import Path

import numpy as np
lazy import soundfile

from foldproof.data.modalities.signal import MAX_VALUES, TOO_LONG, Recording
from foldproof.data.modalities.signal.tables import read_recording_table
from foldproof.data.readers.ids import ARRAY_SUFFIXES, SOUND_SUFFIXES
from foldproof.utils.arrays import load_untrusted
from foldproof.utils.errors import UnreadableError

# libsndfile plays what there is of a WAV file that was cut short, and only logs this line.
# A streamed file states 0 or 2**32 - 1 for a length that was not known yet.
_TRUNCATION_LOG = re.compile(r"^data : (?!0 |4294967295)\d+ \(should be", re.MULTILINE)
_MAX_BYTES_PER_VALUE = 8


def read_recording(
    path: Path, data: bytes, wanted_channels: list[str] | None, rate: float | None = None
) -> Recording:
    """Decode `data`, the bytes of the file `path`, as its suffix says.

    The other arguments matter only for a table. Of its columns, only `wanted_channels` need be
    numbers, and None means all. `rate` is the sampling rate in Hz, if params.yaml states one.
    """
    if not data:
        raise UnreadableError("empty file")
    if path.name.lower().endswith(SOUND_SUFFIXES):
        return _read_sound(data)
    if path.name.lower().endswith(ARRAY_SUFFIXES):
        return _read_array(data)
    return read_recording_table(path, wanted_channels, rate)


def read_sound_format(path: Path) -> tuple[int, int] | None:
    """Return a sound's rate and its number of channels, or None if it is no readable sound."""
    try:
        info = soundfile.info(path)
    except soundfile.SoundFileError:
        return None
    return info.samplerate, info.channels


def _read_sound(data: bytes) -> Recording:
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as sound:
            if sound.frames * sound.channels > MAX_VALUES:
                raise UnreadableError(TOO_LONG)
            if _TRUNCATION_LOG.search(sound.extra_info):
                raise UnreadableError("damaged or cut short")
            values = sound.read(dtype="float32", always_2d=True)
            return Recording.with_numbered_channels(values, sound.samplerate)
    except soundfile.SoundFileError:
        raise UnreadableError("not a sound, or a damaged one") from None


def _read_array(data: bytes) -> Recording:
    """Read a .npy file, or a .npz archive of one array. The longer axis is time."""
    loaded = load_untrusted(data)
    if isinstance(loaded, np.ndarray):
        values = loaded
    else:
        if len(loaded.files) != 1:
            raise UnreadableError("not one array")
        if loaded.zip.infolist()[0].file_size > _MAX_BYTES_PER_VALUE * MAX_VALUES:
            raise UnreadableError(TOO_LONG)
        values = np.asarray(load_untrusted(data, loaded.files[0]))
    if values.ndim not in (1, 2) or values.dtype.kind not in "iuf":
        raise UnreadableError("not an array of time and channels")
    values = np.atleast_2d(values)
    n_rows, n_columns = values.shape
    return Recording.with_numbered_channels(values if n_rows > n_columns else values.T)
