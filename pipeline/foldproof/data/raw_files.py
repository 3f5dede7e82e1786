"""A raw file, which is never read without a look at its hash."""

from pathlib import Path
from typing import NamedTuple

from PIL import Image

from foldproof.data.modalities.image.decode import decode
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.hashing import hash_bytes, hash_file


class RawFile(NamedTuple):
    path: Path
    sha: str
    # The offset and the size, for a sample that shares its file with others.
    span: tuple[int, int] | None = None

    def read(self) -> bytes:
        start, size = self.span or (0, -1)
        with self._existing().open("rb") as file:
            file.seek(start)
            data = file.read(size)
        self._require(hash_bytes(data))
        return data

    def verify(self) -> None:
        """Without holding the whole of a large file."""
        if self.span:
            self.read()
        else:
            self._require(hash_file(self._existing()))

    def _existing(self) -> Path:
        if not self.path.is_file():
            raise InputError(
                f"Expected {self.path}, found nothing there. If the raw data has moved, link it "
                "again with `foldproof add NAME --from PATH`."
            )
        return self.path

    def _require(self, found: str) -> None:
        if found != self.sha:
            raise CheckError(
                f"{self.path}: expected the hash {self.sha}, as in the manifest, found {found}. "
                "Restore the file, or run `dvc repro -f` to record the change."
            )

    def image(self) -> Image.Image:
        return decode(self.read()).rgb
