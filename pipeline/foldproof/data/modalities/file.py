"""Files that are hashed and never decoded, such as DICOM and video."""

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import (
    UNDECODED_SUFFIXES,
)
from foldproof.utils.errors import UnreadableError
from foldproof.utils.hashing import hash_file


class FileModality(Modality):
    noun = "file"
    suffixes = UNDECODED_SUFFIXES
    takes_any_suffix = True
    gaps = ("the files are not decoded, so only copies with equal bytes are found",)

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        if not (size := sample.path.stat().st_size):
            raise UnreadableError("empty file")
        return [ScannedSample(sha := hash_file(sample.path), size, sha)]

    def load(self, file: RawFile) -> str:
        file.verify()
        return str(file.path)
