"""The modality of sentences and documents."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import pandas as pd

from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.raw_files import RawFile
from foldproof.links.minhash import similar_pairs
from foldproof.utils.errors import UnreadableError
from foldproof.utils.hashing import hash_bytes

_PREVIEW_CHARACTERS = 300
_LARGE_PREVIEW_CHARACTERS = 2000


class _PunctuationToSpace(dict[int, int]):
    """A table for `str.translate` that turns punctuation and control characters into spaces.

    It is filled as characters occur. Accents and emoji carry meaning, and stay.
    """

    def __missing__(self, code_point: int) -> int:
        is_separator = unicodedata.category(chr(code_point)).startswith(("P", "C"))
        self[code_point] = ord(" ") if is_separator else code_point
        return self[code_point]


_PUNCTUATION_TO_SPACE = _PunctuationToSpace()


def normalise_text(text: str) -> str:
    """Remove letter case, extra spaces and punctuation, unless the text is only punctuation.

    >>> normalise_text("  Don't buy\\nthis   PHONE!!") == normalise_text("dont buy this phone.")
    True
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    without_apostrophes = re.sub("['\N{RIGHT SINGLE QUOTATION MARK}]", "", folded)
    words = without_apostrophes.translate(_PUNCTUATION_TO_SPACE).split()
    return " ".join(words or folded.split())


class TextModality(Modality):
    """Texts that are equal after `normalise_text` are copies, and MinHash finds near-copies."""

    noun = "text"
    suffixes = (".txt",)
    converted_suffix = ".txt"
    searches = ("near",)
    gaps = ("paraphrases and translations are not searched for",)
    columns: ClassVar[Mapping[str, Any]] = {"length": 0}

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        data = sample.bytes()
        try:
            text = data.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise UnreadableError("not UTF-8 text") from None
        if not text:
            raise UnreadableError("empty text")
        content_key = hash_bytes(normalise_text(text).encode())
        columns = {"length": len(text)}
        return [
            ScannedSample.of(
                data, content_key=content_key, columns=columns, converted=text.encode()
            )
        ]

    def near_links(
        self, ids: Sequence[str], files: Sequence[RawFile]
    ) -> list[tuple[str, str, float]]:
        pairs = similar_pairs([normalise_text(self.load(file)) for file in files])
        return [(ids[a], ids[b], score) for a, b, score in pairs]

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        lengths = samples.length
        return {"median_characters": int(lengths.median()), "most_characters": int(lengths.max())}

    def load(self, file: RawFile) -> str:
        return file.read().decode()

    def export_columns(self, files: Sequence[RawFile]) -> dict[str, list[Any]]:
        return {"text": list(map(self.load, files))}

    def preview(self, file: RawFile, at: int | None = None) -> str:
        return self._start_of(file, _PREVIEW_CHARACTERS)

    def large_preview(self, file: RawFile, side: int) -> str:
        return self._start_of(file, _LARGE_PREVIEW_CHARACTERS)

    def _start_of(self, file: RawFile, n_characters: int) -> str:
        text = self.load(file)
        return text[:n_characters] + "…" if len(text) > n_characters else text
