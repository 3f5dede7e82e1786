"""Sentences and documents."""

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

_SHOWN = 300


def normalised(text: str) -> str:
    """Without letter case, spacing and punctuation, unless the text is nothing else.

    >>> normalised("  Don't buy\\nthis   PHONE!!") == normalised("dont buy this phone.")
    True
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    words = re.sub("['\N{RIGHT SINGLE QUOTATION MARK}]", "", folded).translate(_SPACED).split()
    return " ".join(words or folded.split())


class _Spaced(dict[int, int]):
    """Turns punctuation into spaces. Marks and emoji carry meaning, and stay."""

    def __missing__(self, code: int) -> int:
        self[code] = 32 if unicodedata.category(chr(code))[0] in "PC" else code
        return self[code]


_SPACED = _Spaced()


class TextModality(Modality):
    noun = "text"
    suffixes = (".txt",)
    converted_suffix = ".txt"
    searches = ("near",)
    gaps = ("paraphrases and translations are not searched for",)
    columns: ClassVar[Mapping[str, Any]] = {"length": 0}

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        try:
            text = (data := sample.bytes()).decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise UnreadableError("not UTF-8 text") from None
        if not text:
            raise UnreadableError("empty text")
        content_key, columns = hash_bytes(normalised(text).encode()), {"length": len(text)}
        return [
            ScannedSample.of(
                data, content_key=content_key, columns=columns, converted=text.encode()
            )
        ]

    def near_links(
        self, ids: Sequence[str], files: Sequence[RawFile]
    ) -> list[tuple[str, str, float]]:
        pairs = similar_pairs([normalised(self.load(file)) for file in files])
        return [(ids[a], ids[b], score) for a, b, score in pairs]

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        lengths = samples.length
        return {"median_characters": int(lengths.median()), "most_characters": int(lengths.max())}

    def load(self, file: RawFile) -> str:
        return file.read().decode()

    def export_columns(self, files: Sequence[RawFile]) -> dict[str, list[Any]]:
        return {"text": list(map(self.load, files))}

    def preview(self, file: RawFile, at: int | None = None) -> str:
        text = self.load(file)
        return text[:_SHOWN] + "…" * (len(text) > _SHOWN)
