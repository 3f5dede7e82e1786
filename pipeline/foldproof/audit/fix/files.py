"""Decide where each file of the data lies in the fixed dataset, and put it there."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from posixpath import basename, dirname, join

from foldproof.audit.fix.companions import find_companions
from foldproof.audit.fix.errors import CannotMoveError
from foldproof.audit.fix.folders import FolderTranslator, enclosing_folder, list_part_folders
from foldproof.audit.fix.moves import Moves, sample_paths
from foldproof.data.layouts.path_fields import file_stem
from foldproof.data.readers.ids import suffix_of, without_suffix
from foldproof.data.reading.reader import Reading
from foldproof.utils.parallel import progress

# Annotations in these formats may state the name of their sample's file.
_NAMING_SUFFIXES = (".xml", ".json")


@dataclass
class Placement:
    """What becomes of the samples' files. All other files keep their paths."""

    # Each sample's file, followed by its companions.
    files: dict[str, list[str]]
    # The part of each folder that holds one.
    folders: dict[str, str]
    dropped: set[str] = field(default_factory=set)
    # The new path of each file that has another.
    moved: dict[str, str] = field(default_factory=dict)

    @property
    def links_samples(self) -> bool:
        """Whether no folder says what part a file is in, so that a link to the original will do."""
        return not self.folders and not self.moved

    def moves_of(self, sample_id: str) -> dict[str, str]:
        paths = self.files.get(sample_id, ())
        return {path: self.moved[path] for path in paths if path in self.moved}

    def renamed(self) -> dict[str, str]:
        """Return the moved files whose name was taken in their new folder."""
        return {old: new for old, new in self.moved.items() if basename(old) != basename(new)}


def place_files(reading: Reading, moves: Moves) -> Placement:
    """Drop each sample with its companions, or move them to the folders of its new part."""
    folders = list_part_folders(reading)
    paths = sample_paths(reading)
    files = {path: [path] for path in paths.values()}
    for companion, sample in sorted(find_companions(reading).items()):
        part = folders.get(enclosing_folder(companion, folders))
        # A label that has lost its image does not belong to a namesake in another part.
        if part in (None, folders.get(enclosing_folder(sample, folders))):
            files[sample].append(companion)
    placement = Placement({id_: files[path] for id_, path in paths.items()}, folders)
    placement.dropped = {
        path for id_, own in placement.files.items() if moves.is_dropped(id_) for path in own
    }
    if moves.moved():
        _require_annotated_alike(placement, moves)

    homes = _find_homes(paths, folders, moves)
    translator = FolderTranslator(folders, files)
    targets = {}
    for id_, path in sorted(paths.items()):
        folder = enclosing_folder(path, folders)
        home = homes.get(moves.new.get(id_, ""))
        agrees_with_split = folder and folders[folder] in map(homes.get, moves.old.get(id_, ()))
        if home and agrees_with_split and folders[folder] != home:
            targets[id_] = {own: translator.translate(own, folder, home) for own in files[path]}
    placement.moved = _without_collisions(targets.values(), reading, placement.dropped)
    return placement


def _require_annotated_alike(placement: Placement, moves: Moves) -> None:
    annotated = {
        part
        for id_, paths in placement.files.items()
        if len(paths) > 1
        for part in moves.old.get(id_, ())
    }
    if annotated and (bare := set(moves.new.values()) - annotated):
        raise CannotMoveError(f"the {min(bare)} part has no masks or label files")


def _find_homes(
    paths: Mapping[str, str], folders: Mapping[str, str], moves: Moves
) -> dict[str, str]:
    """Return the part in whose folders each part lies, as a val list may name files of train/."""
    places: dict[str, Counter[str]] = defaultdict(Counter)
    for id_, path in sorted(paths.items()):
        if folder := enclosing_folder(path, folders):
            for part in moves.old.get(id_, ()):
                places[part][folders[folder]] += 1
    return {part: counts.most_common(1)[0][0] for part, counts in places.items()}


def _without_collisions(
    targets: Collection[dict[str, str]], reading: Reading, dropped: set[str]
) -> dict[str, str]:
    """Return each file's new path. If one is taken, the sample and its companions are renamed."""

    def key(path: str) -> str:
        # Labels are found by the stem, and some file systems ignore case.
        return without_suffix(path).casefold()

    leaving = {old for own in targets for old, new in own.items() if old != new}
    staying = {*reading.raw.files, *reading.files.ignored} - leaving - dropped
    taken = set(map(key, staying))
    moved: dict[str, str] = {}
    for own in targets:
        stem = file_stem(basename(next(iter(own))))
        for attempt in count():
            new_stem = f"{stem}{'b' * attempt}"
            paths = {old: _with_stem(new, stem, new_stem) for old, new in own.items()}
            paths = {old: new for old, new in paths.items() if old != new}
            if taken.isdisjoint(map(key, paths.values())):
                break
        taken.update(map(key, paths.values()))
        moved |= paths
    return moved


def _with_stem(path: str, stem: str, new_stem: str) -> str:
    name = basename(path)
    if stem == new_stem:
        return path
    if stem not in without_suffix(name):
        raise CannotMoveError(f"{path} or its sample would need another name in its new folder")
    return join(dirname(path), name.replace(stem, new_stem, 1))


def write_files(reading: Reading, placement: Placement, paths: Sequence[str], out: Path) -> None:
    """Copy or link those of `paths` that are kept."""
    root, inventory = reading.raw.root, reading.inventory
    bulky = {*inventory.samples, *inventory.unread, *reading.files.ignored}
    renamed = placement.renamed()
    new_names = {
        companion: (basename(own[0]).encode(), basename(renamed[own[0]]).encode())
        for own in placement.files.values()
        if own[0] in renamed
        for companion in own[1:]
        if suffix_of(companion) in _NAMING_SUFFIXES
    }
    kept = [path for path in paths if path not in placement.dropped]
    with progress(len(kept), "Writing") as bar:
        for path in kept:
            source, target = root / path, out / placement.moved.get(path, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            if path in new_names:
                target.write_bytes(source.read_bytes().replace(*new_names[path]))
            elif (placement.links_samples and path in bulky) or not source.exists():
                target.symlink_to(source.resolve())
            else:
                source.copy(target)
            bar.update()
