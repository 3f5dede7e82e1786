"""Read a sample's bytes, and check every time that they still have the manifest's hash."""

from pathlib import Path
from typing import NamedTuple

from PIL import Image

from foldproof.data.modalities.image.decode import decode_first_page, require_one_page
from foldproof.data.modalities.video.decode import middle_frame
from foldproof.data.modalities.video.files import container_of
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.hashing import hash_bytes, hash_file


class RawFile(NamedTuple):
    """Where a sample's bytes are, and the hash that the manifest records for them."""

    path: Path
    sha: str
    # The offset and the size in bytes, for a sample that shares its file with others.
    span: tuple[int, int] | None = None

    def read(self) -> bytes:
        """Return the sample's bytes, or raise if they are missing or have changed."""
        self._require_file()
        offset, size = self.span or (0, -1)
        with self.path.open("rb") as file:
            file.seek(offset)
            data = file.read(size)
        self._require_hash(hash_bytes(data))
        return data

    def verify(self) -> None:
        """Raise as `read` does, without holding the whole of a large file in memory."""
        if self.span:
            self.read()
        else:
            self._require_file()
            self._require_hash(hash_file(self.path))

    def source(self) -> Path | bytes:
        """Return what a reader of headers can open: the path of a whole file, or else the bytes."""
        return self.read() if self.span else self.path

    def image(self) -> Image.Image:
        """Decode the sample as an upright RGB image.

        Of an animation, that is its first frame, and of a video its middle one.
        """
        if not self.span and container_of(self.path):
            self.verify()
            return middle_frame(self.path)
        data = self.read()
        require_one_page(data, self.path)
        return decode_first_page(data).rgb

    def _require_file(self) -> None:
        if not self.path.is_file():
            raise InputError(
                f"Expected {self.path}, found nothing there. If the raw data has moved, link it "
                "again with `foldproof add NAME --from PATH`."
            )

    def _require_hash(self, actual_sha: str) -> None:
        if actual_sha != self.sha:
            raise CheckError(
                f"{self.path}: expected the hash {self.sha}, as in the manifest, found "
                f"{actual_sha}. Restore the file, or run `dvc repro -f` to record the change."
            )
