"""Ask about what the reader did not understand, where that could hide a leak."""

import shlex
from collections.abc import Iterator
from posixpath import dirname

from foldproof.data.fields.hints import part_named
from foldproof.data.layouts.joins import match_rows
from foldproof.data.manifest.groups import declared_id_columns
from foldproof.data.modalities import BY_CONTENT, MODALITIES
from foldproof.data.readers.ids import IdFinder, suffix_of
from foldproof.data.reading.options import NONE, Question, short_path
from foldproof.data.reading.reader import Reading
from foldproof.data.reading.side_tables import SideTable, may_hide_a_leak
from foldproof.data.reading.split_sources import SplitSource, group_into_schemes
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_count, format_list

_MAX_NAMED_FILES = 3
_MAX_NAMED_FOLDERS = 10


def ask_about_reading(reading: Reading, will_be_split: bool = False) -> list[Question]:
    """Return the questions that need no look at the samples' content.

    Most of them matter only if the data has a split, or `will_be_split`.
    """
    questions = [*_unread_tables(reading), *_other_folds(reading), *_other_row_tables(reading)]
    if reading.split.parts or will_be_split:
        for ask in (_unread_files, _undecoded_samples, _unmatched_rows, _rival_splits):
            questions += ask(reading)
    if not reading.split.parts and reading.options.part != NONE:
        questions += [*_empty_parts(reading), *_ambiguous_lists(reading)]
    return questions


def ignore_option(paths: list[str]) -> str:
    """Return the option that leaves out these files: by name if they are few, or by suffix."""
    if len(paths) > _MAX_NAMED_FILES and all(map(suffix_of, paths)):
        paths = sorted({f"**{suffix_of(path)}" for path in paths})
    return f"--ignore {shlex.join(paths)}"


def _unread_tables(reading: Reading) -> Iterator[Question]:
    for name, error in reading.files.unread_tables.items():
        yield Question(
            "unread-file",
            f"{name} may hold ids or a split, and cannot be read: {error.removesuffix('.')}",
            f"If it says nothing about the samples: {ignore_option([name])}",
        )


def _empty_parts(reading: Reading) -> Iterator[Question]:
    """Ask about an empty test.csv, without which train.csv alone is no split."""
    for table in reading.tables:
        if table.cells.empty and part_named(table.path.stem):
            yield Question(
                "unread-file",
                f"{table.name} is named like a part, but has no rows",
                "Export it again.\nIf there is no split: --part none",
            )


def _ambiguous_lists(reading: Reading) -> Iterator[Question]:
    """Ask about lists that give no split because their names fit a file in each of some folders."""
    if names := reading.split.ambiguous:
        paths = reading.labels.samples.rel_path
        fitting = IdFinder(zip(paths, paths, strict=True)).find(names[0]) or list(paths)
        folders = sorted({dirname(path) or path for path in fitting})[:_MAX_NAMED_FOLDERS]
        answers = [
            f"If they mean {meant}: --ignore {shlex.join(f for f in folders if f != meant)}"
            for meant in folders[: _MAX_NAMED_FILES * (len(folders) > 1)]
        ]
        yield Question(
            "unmatched-rows",
            "the lists of the parts have names that fit several files each",
            "\n".join([*answers, "If there is no split: --part none"]),
            names,
        )


def _unread_files(reading: Reading) -> Iterator[Question]:
    """Ask about binary files among the samples, or named like a part, as test.zip is."""
    samples = reading.labels.samples
    assigned = samples.rel_path[samples.sample_id.isin(reading.split.parts_by_id())]
    sample_folders = set(map(dirname, assigned)) - {""}
    parents = set(map(dirname, sample_folders)) - {""}
    unread = [
        path
        for path in reading.inventory.unread
        if dirname(path) in sample_folders
        or (dirname(dirname(path)) in parents and suffix_of(path) != ".cache")
        or _is_absent_part(path, reading)
    ]
    if unread and reading.inventory.modality:
        yield Question(
            "unread-file",
            f"{format_count(len(unread), 'file')} among the samples cannot be read as "
            f"{reading.labels.modality.noun}s, and may be copies",
            f"If they are samples, convert or unpack them.\nIf not: {ignore_option(unread)}",
            unread,
        )


def _is_absent_part(path: str, reading: Reading) -> bool:
    parts = set(filter(None, map(part_named, path.split("/"))))
    return bool(parts) and parts.isdisjoint(reading.split.parts) and suffix_of(path) != ".cache"


def _undecoded_samples(reading: Reading) -> Iterator[Question]:
    samples = reading.labels.samples
    has_ids = (samples[declared_id_columns(samples)] != "").any(axis=1).all()
    is_chosen = "input=file" in reading.options.overrides
    if reading.labels.info.modality == "file" and not has_ids and not is_chosen:
        first = reading.raw.root / samples.rel_path.iloc[0]
        readers = [name for name in BY_CONTENT if MODALITIES[name]().recognises(first)]
        yield Question(
            "undecoded-samples",
            "these files are not decoded, so neither an edited copy nor a patient's id inside one "
            "is seen",
            "".join(f"To decode them: --set input={name}\n" for name in readers)
            + "Declare their ids with --group or --groups.\nIf equal bytes are all that can leak: "
            "--set input=file",
        )


def _unmatched_rows(reading: Reading) -> Iterator[Question]:
    """Ask where some rows fit no sample and some samples have no row: they may be the same."""
    samples, split = reading.labels.samples, reading.split
    is_assigned = samples.sample_id.isin(split.parts_by_id())
    unmatched = [*split.missing, *split.ambiguous]
    if unmatched and not split.is_explicit and not is_assigned.all():
        yield Question(
            "unmatched-rows",
            f"{format_count(len(unmatched), 'name')} in {split.description} fit no one sample, and "
            f"{format_count(int((~is_assigned).sum()), 'sample')} are in no part",
            "Correct the names, or give the parts with --train, --val and --test.",
            unmatched,
        )
    used = {source.get("table") for source in reading.description.sources}
    used |= {*reading.labels.info.shared_files, *reading.labels.samples.rel_path}
    is_told = reading.options.recipe or reading.options.images
    for table in reading.tables:
        if table.names_files and not is_told:
            yield from _rows_without_files(table, reading)
        elif not table.keys and table.name not in used and not is_told:
            yield from _table_without_key(table, reading)


def _rows_without_files(table: SideTable, reading: Reading) -> Iterator[Question]:
    ids = [
        field
        for field in reading.labels.field_roles
        if field.role in ("group", "unknown") and field.name in table.fields.values()
    ]
    values = [field.values for field in ids]
    if not values or all((column != "").all() for column in values):
        return
    paths = reading.labels.samples.rel_path
    matched = match_rows(
        table.cells, table.keys[0], table.name, IdFinder(zip(paths, paths, strict=True))
    )
    unmatched = table.cells[table.keys[0]][matched == ""].tolist()
    described = set(matched)
    # Samples whose folder the table does not cover at all, such as a test part, are not meant.
    if unmatched and not described.issuperset(paths):
        yield Question(
            "unmatched-rows",
            f"{format_count(len(unmatched), 'row')} of {table.name} fit no one sample, so some "
            f"samples may lack their `{ids[0].name}`",
            f"Correct those rows.\nIf that column is no id: --not-group {shlex.quote(ids[0].name)}",
            unmatched,
        )


def _table_without_key(table: SideTable, reading: Reading) -> Iterator[Question]:
    is_of_rows = not reading.inventory.modality
    if is_of_rows and any(
        set(table.cells) >= set(other.cells) for other in reading.tables if other is not table
    ):
        return
    if column := may_hide_a_leak(table, len(reading.labels.samples)):
        advice = "" if is_of_rows else "If a column names the files: --path COLUMN\n"
        yield Question(
            "unmatched-rows",
            f"{table.name} has ids or parts in `{column}`, but no column that fits the samples",
            f"{advice}If it is about something else: {ignore_option([table.name])}",
        )


def _rival_splits(reading: Reading) -> Iterator[Question]:
    split = reading.split
    rivals = [source for source, contradicts in split.rivals if contradicts]
    rivals = [source for source in rivals if source.description] or rivals
    if rivals:
        sources = (SplitSource(split.description, split.locations), *rivals[:2])
        others = format_list((source.description for source in rivals), 2, "; ")
        yield Question(
            "rival-splits",
            f"the split in {split.description} was checked, but {others} states another",
            "\n".join(f"For {source.description}: {_part_options(source)}" for source in sources),
        )


def _other_row_tables(reading: Reading) -> Iterator[Question]:
    """Ask about further training and test tables of the same columns, whose rows were not read."""
    names = {table.name for table, _ in reading.files.row_tables}
    if not names or reading.options.parts:
        return
    columns = {tuple(table.cells) for table, _ in reading.files.row_tables}
    alike = [table for table in reading.tables if tuple(table.cells) in columns]
    schemes = [own for own in group_into_schemes(alike) if len({part for _, part in own}) > 1]
    members = [member for scheme in schemes for member in scheme]
    if unread := [table.name for table, _ in members if table.name not in names]:
        paths = {part: [table.path for table, own in members if own == part] for part in PARTS}
        yield Question(
            "rival-splits",
            f"{format_list(unread, 4)} hold further parts, which were not checked",
            f"If all these tables are one split: {_part_options(SplitSource('', paths))}\n"
            "If they are several, audit each by itself with --train and --test.",
        )


def _part_options(source: SplitSource) -> str:
    options = (
        f"--{part} {shlex.join(map(short_path, paths))}"
        for part, paths in source.locations.items()
        if paths
    )
    return " ".join(options) or f"--part {source.description.rpartition(' ')[2].strip('`')}"


def _other_folds(reading: Reading) -> Iterator[Question]:
    if folds := reading.description.other_folds:
        first = shlex.quote(short_path(reading.raw.root / folds[0]))
        yield Question(
            "rival-splits",
            f"each of {format_list(folds)} holds a further split, and only the first was checked",
            f"Audit each by itself: foldproof audit {first}",
        )
