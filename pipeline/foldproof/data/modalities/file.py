"""The modality of files that are hashed but never decoded, such as whole slides."""

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import UNDECODED_SUFFIXES
from foldproof.utils.errors import UnreadableError
from foldproof.utils.hashing import hash_file


class FileModality(Modality):
    """A sample is loaded as its path, for the user's own code to open."""

    noun = "file"
    suffixes = UNDECODED_SUFFIXES
    takes_any_suffix = True
    gaps = ("the files are not decoded, so only copies with equal bytes are found",)

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        size = sample.path.stat().st_size
        if not size:
            raise UnreadableError("empty file")
        sha = hash_file(sample.path)
        return [ScannedSample(sha, size, content_key=sha)]

    def load(self, file: RawFile) -> str:
        file.verify()
        return str(file.path)
