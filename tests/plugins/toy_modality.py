"""A modality from outside the package: DNA sequences, one to a file."""

from foldproof.data.modalities.base import Modality, ScannedSample
from foldproof.utils.errors import UnreadableError
from foldproof.utils.hashing import hash_bytes

COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Dna(Modality):
    noun = "sequence"
    suffixes = (".dna",)
    columns = {"length": 0}  # noqa: RUF012
    searches = ("near",)

    def scan_sample(self, sample):
        data = sample.bytes()
        bases = data.decode(errors="replace").strip().upper()
        if not bases or set(bases) - set("ACGT"):
            raise UnreadableError("not DNA")
        # The two strands of one molecule are an exact copy.
        strand = min(bases, bases.translate(COMPLEMENT)[::-1])
        content_key = hash_bytes(strand.encode())
        return [ScannedSample.of(data, content_key=content_key, columns={"length": len(bases)})]

    def near_links(self, ids, files):
        first_with_start = {}
        links = []
        for id_, file in zip(ids, files, strict=True):
            first = first_with_start.setdefault(self.load(file)[:30], id_)
            if first != id_:
                links.append((first, id_, 0.9))
        return links

    def load(self, file):
        return file.read().decode().strip().upper()

    def preview(self, file, at=None):
        return self.load(file)[:20]
