"""Sort a folder's files into samples, their annotations, tables, notes and unread files."""

import mimetypes
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, dirname

from foldproof.data.fields.hints import part_named
from foldproof.data.layouts.name_pairing import NamePairer
from foldproof.data.layouts.path_fields import file_stem
from foldproof.data.modalities import BY_CONTENT, DEFAULT_MODALITY, MODALITIES, detect_modality
from foldproof.data.readers.any_table import WORKBOOK_SUFFIXES
from foldproof.data.readers.ids import TABLE_SUFFIXES, suffix_of
from foldproof.utils.parts import PART_NAMES

# Tables in formats that are not read count too, so that they raise a question.
SPREADSHEET_SUFFIXES: tuple[str, ...] = (
    *TABLE_SUFFIXES,
    *WORKBOOK_SUFFIXES,
    ".xls",
    ".ods",
    ".feather",
)
_LIST_SUFFIXES = (".txt", ".json", ".lst", ".list", ".data", ".tab", ".test", ".train", ".dev", "")
_SIDECAR_SUFFIXES = (".txt", ".xml", ".json")
# How macOS's .DS_Store starts. Scripts that number a folder's files rename it too.
_FINDER_MAGIC = b"\0\0\0\1Bud1"
# Up to this many files of a kind are notes or tables, and no dataset.
FEW_FILES = 9
_BYTES_TO_PROBE = 1024
_FILES_TO_PROBE = 200
_TEXT_SUFFIXES = (*SPREADSHEET_SUFFIXES, *_SIDECAR_SUFFIXES, ".md")


@dataclass
class Inventory:
    """Every file of a folder, in one of five lists. Masks are still among the samples."""

    # None if no files are samples.
    modality: str | None = None
    samples: list[str] = field(default_factory=list)
    # Files that belong to one sample each, such as its boxes or its caption.
    sidecars: list[str] = field(default_factory=list)
    # Files that may be tables or lists.
    tables: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Binary files that no reader understands.
    unread: list[str] = field(default_factory=list)
    # The suffixes of the samples that were recognised by their content.
    further_suffixes: set[str] = field(default_factory=set)


def take_inventory(root: Path, files: Sequence[str], modality: str | None = None) -> Inventory:
    """Sort `files` by their suffixes where those are known, and else by their content."""
    by_suffix = defaultdict(list)
    for path in files:
        by_suffix[suffix_of(path)].append(path)
    detected = None if modality else detect_modality(files)
    if not modality:
        detected = _recognise_by_content(root, by_suffix, detected) or detected
    name = modality or detected or DEFAULT_MODALITY
    recogniser = MODALITIES[name]()
    # Beside sounds or arrays, a table lists them and is no recording itself.
    suffixes = set(recogniser.suffixes).difference(TABLE_SUFFIXES if detected else ())

    inventory = Inventory(name)
    inventory.samples = [path for suffix in suffixes for path in by_suffix.pop(suffix, ())]
    stems = set(map(_stem, inventory.samples)) if by_suffix else set()
    for suffix, paths in by_suffix.items():
        for path in paths:
            is_beside_sample = suffix in _SIDECAR_SUFFIXES and _stem(path) in stems
            if is_beside_sample and _stem(path).casefold() not in PART_NAMES:
                inventory.sidecars.append(path)
            elif basename(path).lower() in recogniser.index_files:
                inventory.notes.append(path)
            elif (root / path).is_file() and recogniser.recognises(root / path):
                inventory.samples.append(path)
                if not recogniser.is_known_by_content:
                    inventory.further_suffixes.add(suffix)
            else:
                _list_by_content(inventory, root, path).append(path)
    if recogniser.takes_any_suffix and not detected:
        # Such files are compared by their bytes, whatever they are.
        others = inventory.unread if inventory.unread or inventory.samples else inventory.notes
        inventory.samples += others
        others.clear()
    inventory.samples.sort()

    other = None if modality else _more_common_kind(inventory)
    if other:
        return take_inventory(root, files, other)
    _move_binary_sidecars(inventory)
    if not inventory.samples:
        inventory.modality = None
    return inventory


def _recognise_by_content(
    root: Path, by_suffix: Mapping[str, Sequence[str]], detected: str | None
) -> str | None:
    """Return the modality that knows some of the files by their content, and reads the others."""
    if detected not in (None, "file", DEFAULT_MODALITY):
        return None
    usual = MODALITIES[DEFAULT_MODALITY].suffixes
    others = [path for key, paths in by_suffix.items() if key not in usual for path in paths]
    others = [path for path in others if suffix_of(path) not in _TEXT_SUFFIXES]
    # Beside other samples, a file that lies apart from them and from any part is an example.
    folders = {dirname(path) for suffix in usual for path in by_suffix.get(suffix, ())}
    if len(others) <= FEW_FILES and folders:
        others = [p for p in others if dirname(p) in folders or any(map(part_named, p.split("/")))]
    probes = others[:: len(others) // _FILES_TO_PROBE + 1]
    # Files may have been given a picture's suffix, whatever they hold.
    probes += [by_suffix[suffix][0] for suffix in usual if by_suffix.get(suffix)]
    for name in BY_CONTENT:
        if any(MODALITIES[name]().recognises(root / path) for path in probes):
            return name
    return None


def _stem(path: str) -> str:
    return file_stem(basename(path))


def _list_by_content(inventory: Inventory, root: Path, path: str) -> list[str]:
    """Return the list for a file that is no sample."""
    suffix = suffix_of(path)
    if suffix in SPREADSHEET_SUFFIXES:
        return inventory.tables
    if _start_of(root / path).startswith(_FINDER_MAGIC):
        return inventory.notes
    if _is_media(path) or not is_text(root / path):
        return inventory.unread
    return inventory.tables if suffix in _LIST_SUFFIXES else inventory.notes


def is_text(path: Path) -> bool:
    """Say whether a file starts without a zero byte, or as UTF-16 does."""
    start = _start_of(path)
    return b"\0" not in start or start.startswith((b"\xff\xfe", b"\xfe\xff"))


def _start_of(path: Path) -> bytes:
    """Return a file's first bytes, or a zero byte if it cannot be opened."""
    try:
        with path.open("rb") as file:
            return file.read(_BYTES_TO_PROBE)
    except OSError:
        return b"\0"


def _is_media(path: str) -> bool:
    media_type = mimetypes.guess_file_type(path)[0] or ""
    return media_type.startswith(("image/", "audio/", "video/"))


def _more_common_kind(inventory: Inventory) -> str | None:
    """Return the modality of the texts, tables or unread files, if they are the real samples."""
    least = max(FEW_FILES, 5 * len(inventory.samples))
    # The shards of a table are named after their parts.
    texts = [path for path in inventory.tables if not part_named(_stem(path))]
    if len(texts) > max(least, len(inventory.unread)):
        return detect_modality(texts, are_samples=True)
    return "file" if len(inventory.unread) > least else None


def _move_binary_sidecars(inventory: Inventory) -> None:
    """Take a kind of binary file for annotations if there is one for many of the samples."""
    by_suffix = defaultdict(list)
    for path in inventory.unread:
        if not _is_media(path):
            by_suffix[suffix_of(path)].append(path)
    for paths in by_suffix.values():
        if 3 * len(paths) > len(inventory.samples) > 0:
            paired = NamePairer(inventory.samples).pair(paths)
            if len(paired) > 0.9 * len(paths):
                inventory.sidecars += paths
                inventory.unread = sorted(set(inventory.unread).difference(paths))
