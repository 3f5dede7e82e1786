"""Files that are hashed and never decoded, such as DICOM and video."""

from foldproof.errors import UnreadableError
from foldproof.hashing import hash_file
from foldproof.media.base import Examined, Job, Medium
from foldproof.rawfiles import RawFile


class Files(Medium):
    noun = "file"
    gaps = ("the files are not decoded, so only copies with equal bytes are found",)

    def examine(self, job: Job) -> list[Examined]:
        if not (size := job.path.stat().st_size):
            raise UnreadableError("empty file")
        return [Examined(sha := hash_file(job.path), size, sha)]

    def load(self, file: RawFile) -> str:
        file.verify()
        return str(file.path)


MEDIUM = Files()
