"""The `files` layout: each sample is a file, whose path gives its domain, class and group."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Literal

from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.annotations.masks.convert import MaskInputs
from foldproof.data.annotations.masks.shapes import Shapes
from foldproof.data.layouts.base import Entry, NoFilesError, Source, SourceContents
from foldproof.data.layouts.channels import ChannelFiles
from foldproof.data.layouts.joins import Join, JoinedColumns
from foldproof.data.layouts.lookup import (
    describe_no_match,
    find_list_files,
    find_source_files,
    raw_paths_of,
    require_matches,
)
from foldproof.data.layouts.name_pairing import NamePairer, require_one_each
from foldproof.data.layouts.pairing import pair_with_images
from foldproof.data.layouts.patterns import Match, Pattern, match_any
from foldproof.data.layouts.roles import Roles
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import DEFAULT_MODALITY, MODALITIES, detect_modality, get_modality
from foldproof.data.readers.colours import read_colours
from foldproof.data.readers.ids import IdFinder, is_image, may_be_mask, suffix_of
from foldproof.data.readers.lists import read_list
from foldproof.data.readers.nnunet import read_label_names
from foldproof.utils.errors import InputError
from foldproof.utils.parts import Part
from foldproof.utils.settings import Names

# Up to this many text files or tables are taken for notes and lists, not for samples.
_MAX_NOTE_FILES = 9
# An image has no more than its colours, so pictures that are the channels of a case are this.
_MODALITY_WITH_CHANNELS = "volume"


@dataclass(frozen=True)
class MatchedFiles:
    """The files that a source's patterns matched, and the folders in which to look for more."""

    raw: RawFolder
    curated: Path
    images: dict[str, Match]
    # For each of the settings `masks`, `ignore_masks` and `valid_masks` that is set, its files.
    masks: dict[str, dict[str, Match]]
    pair_by: str

    def mask_by_image(self, key: str) -> dict[str, str]:
        """Return each image's file among those of the setting `key`, if that is set."""
        if key not in self.masks:
            return {}
        if self.pair_by == "name" and (pairs := NamePairer(self.images).pair(self.masks[key])):
            return require_one_each(pairs)
        return pair_with_images(self.images, self.masks[key], key, self.raw)


class FilesSource(Source):
    """A source with one file for each sample, and perhaps a mask file for each."""

    layout: Literal["files"] = "files"
    """Each sample is a file, and its path gives its domain, class and group. It may have a mask
    in a file of its own."""

    images: str
    """The pattern of the samples' paths, such as `"{site}/{class}/{patient}_*"`. `{field}` and `*`
    stay within one name, and `**` crosses folders. Letter case is ignored, a suffix is never
    captured, and a pattern without a suffix matches any. Every field needs a role, since it might
    name a patient. This key may also be written `files`."""

    suffixes: Names = []  # noqa: RUF012 - pydantic copies defaults
    """Further suffixes that the samples have, such as `.jfif`. An empty one is for files without
    any."""

    exclude: Names = []  # noqa: RUF012 - pydantic copies defaults
    """Patterns of files that are not samples, though `images` matches them."""

    tables: list[Join] = []  # noqa: RUF012 - pydantic copies defaults
    """Tables that describe the samples. Templates can use their columns as fields, such as
    `group: "{lesion_id}"`. A column that two tables fill differently is prefixed with the later
    table's name."""

    masks: str | None = None
    """The pattern of the masks' paths. An image and a mask pair up when the varying parts of their
    paths agree, whatever their suffixes, or else when the fields in both patterns do, such as
    `{name}`. Words that all of one side start or end with, such as `mask_`, are skipped."""

    pair_by: Literal["pattern", "name"] = "pattern"
    """How images and masks pair up: by their `pattern`, as `masks` describes, or by their `name`.
    With `name`, a mask belongs to the image in the nearest folder whose name is the same, or the
    same without the last words, or has the same numbers."""

    colour_table: str | None = None
    """A raw or curated file that names the colours in the masks. It has lines such as
    `64 128 64 Animal`, `Animal:64,128,64` or `Animal #408040`, or is a CSV file with the columns
    `name,r,g,b`. It may also be nnU-Net's `dataset.json`, which names the masks' values."""

    ignore_masks: str | None = None
    """The pattern of further masks, whose marked pixels count in neither training nor scoring.
    An image may lack one."""

    valid_masks: str | None = None
    """The pattern of further masks, whose marked pixels are the only ones that count. An image
    without one is withheld."""

    unmasked: Literal["report", "ignore"] = "report"
    """What becomes of an image without a mask or other annotation. `report` withholds it and
    reports it. `ignore` says that such images are not samples."""

    lists: dict[Part, Names] = {}  # noqa: RUF012 - pydantic copies defaults
    """The download's own list files for each part, as one pattern or several, such as
    `{train: train.txt, test: val.txt}`. Only listed images are then samples, and each has its
    list's part as its `split`."""

    def describe(self) -> str:
        return f"{self.images}, with masks at {self.masks}" if self.masks else self.images

    def read(self, raw: RawFolder, curated: Path) -> SourceContents:
        modality = self._detect_modality(raw)
        matched = self._match_files(raw, curated, modality)
        channel_paths = matched.images if MODALITIES[modality].joins_channel_files else ()
        channels = ChannelFiles(channel_paths, raw)
        kind = get_modality(modality)
        further_files = kind.join_files(raw.root, list(matched.images))
        later_files = [*channels.later_files, *chain.from_iterable(further_files.values())]
        for path in later_files:
            del matched.images[path]
        joined = JoinedColumns(list(matched.images), self.path_reader())
        joined.add_headers(kind, raw)
        tables = [joined.read(join, raw, curated) for join in self.tables]
        roles = self._assign_roles(modality, list(joined.cells))
        rows = joined.cells.to_dict("index") if joined.cells.size else {}
        entries = [
            roles.make_entry(path, rows.get(path, {}) | match.fields)._replace(
                channel_files=channels.count_by_first_file.get(path),
                further_files=further_files.get(path, ()),
            )
            for path, match in matched.images.items()
        ]
        masks = [path for matches in matched.masks.values() for path in matches]
        other_files = [*masks, *self._excluded(raw)]
        contents = SourceContents(entries, roles.domain_levels, other_files, modality=modality)
        contents = self._add_annotations(contents, matched)
        contents = replace(
            contents,
            unused_fields=[*contents.unused_fields, *roles.unused_joined],
            shared_files=[*contents.shared_files, *later_files, *raw_paths_of(tables)],
        )
        if not self.lists and self.unmasked == "report":
            return contents

        entries = self._select_listed(contents.entries, raw) if self.lists else contents.entries
        if self.unmasked == "ignore":
            entries = [entry for entry in entries if entry.annotation or entry.annotation_data]
        # These images were left out on purpose, so they need no warning.
        other_files = [*contents.other_files, *matched.images]
        return replace(contents, entries=entries, other_files=other_files)

    @property
    def _mask_patterns(self) -> dict[str, str]:
        """Return the pattern of each kind of mask file that is set, by its key."""
        patterns = {
            "masks": self.masks,
            "ignore_masks": self.ignore_masks,
            "valid_masks": self.valid_masks,
        }
        return {key: pattern for key, pattern in patterns.items() if pattern}

    def _detect_modality(self, raw: RawFolder) -> str:
        """Return images if the pattern matches any, and else the modality of what it matches."""
        if self.input:
            return self.input
        pattern = Pattern(self.images)
        if any(map(pattern.match, filter(is_image, raw.files))):
            images = pattern.matches(filter(is_image, raw.files)) if self.masks else ()
            are_channels = ChannelFiles(images, raw).later_files
            return _MODALITY_WITH_CHANNELS if are_channels else DEFAULT_MODALITY
        paths = pattern.matches(raw.files)
        # A few notes or lists are no dataset, unless the pattern asks for them by their suffix.
        pattern_has_suffix = detect_modality([self.images], are_samples=True) is not None
        may_be_text = pattern_has_suffix or len(paths) > _MAX_NOTE_FILES
        return detect_modality(paths) or detect_modality(paths, may_be_text) or DEFAULT_MODALITY

    def _excluded(self, raw: RawFolder) -> set[str]:
        return match_any(self.exclude, raw.files)

    def _assign_roles(self, modality: str, joined: list[str]) -> Roles:
        """Return the roles of the pattern's fields, or raise if a field has none."""
        where = f"The pattern '{self.images}'"
        roles = Roles(self, Pattern(self.images).fields, where, modality, joined)
        has_annotation_files = self.masks or self.layout != "files"
        for name in roles.unused_fields:
            # This field's job is to pair an image with its annotation.
            if (name == "name" and has_annotation_files) or name in self.not_group:
                continue
            # The field might name a patient, and ignoring it would leak.
            raise InputError(
                f"{where}: expected a role for each field, found none for {{{name}}}. Give it one "
                f'on the source in params.yaml, such as `group: "{{{name}}}"` or '
                f'`domain: "{{{name}}}"`, or write * in its place.'
            )
        return roles

    def _match_files(self, raw: RawFolder, curated: Path, modality: str) -> MatchedFiles:
        """Find the samples and the masks, or raise if a pattern matches nothing."""
        # Samples are missed before masks are, since a recipe may allow a source to be absent.
        if not any(map(Pattern(self.images).match, raw.files)):
            present_images = list(filter(is_image, raw.files))
            raise NoFilesError(describe_no_match(self.images, "images", raw, present_images))
        masks = {
            key: require_matches(pattern, key, raw, may_be_mask)
            for key, pattern in self._mask_patterns.items()
        }
        modality_class = MODALITIES[modality]
        if modality_class.mask_suffix != ".png" and (self.ignore_masks or self.valid_masks):
            raise InputError(
                f"params.yaml: expected images beside `ignore_masks` or `valid_masks`, found "
                f"{modality}s. Mark such voxels with a value that `mask_values` ignores."
            )
        suffixes = ("",) if modality_class.takes_any_suffix else modality_class.suffixes
        if modality_class.fallback_suffixes:
            usual_files = (path for path in raw.files if path.lower().endswith(suffixes))
            if not any(map(Pattern(self.images).match, usual_files)):
                suffixes = modality_class.fallback_suffixes

        excluded = self._excluded(raw)
        masks = {
            key: {path: match for path, match in matches.items() if path not in excluded} or matches
            for key, matches in masks.items()
        }
        not_samples = excluded.union(*masks.values())
        further_suffixes = {suffix.lower() for suffix in self.suffixes}

        def is_sample(path: str) -> bool:
            has_suffix = path.lower().endswith(suffixes) or suffix_of(path) in further_suffixes
            is_known = modality_class.is_known_by_content and not has_suffix
            return path not in not_samples and (
                modality_class().recognises(raw.root / path) if is_known else has_suffix
            )

        images = require_matches(
            self.images, "images", raw, is_sample, NoFilesError, noun=f"{modality}s"
        )
        return MatchedFiles(raw, curated, images, masks, self.pair_by)

    def _add_annotations(self, contents: SourceContents, matched: MatchedFiles) -> SourceContents:
        """Give each entry its mask file. Layouts with other annotations override this."""
        if not self.masks:
            return contents
        legend, shared_files = {}, []
        if self.colour_table:
            colour_table = find_source_files(
                self.colour_table, "colour_table", matched.raw, matched.curated
            )[0]
            is_json = colour_table.path.suffix.lower() == ".json"
            legend = (read_label_names if is_json else read_colours)(colour_table.path)
            shared_files = raw_paths_of([colour_table])
        mask_by_image = matched.mask_by_image("masks")
        entries = [
            entry._replace(annotation=mask_by_image.get(entry.rel_path, ""))
            for entry in contents.entries
        ]
        orphans = sorted(set(matched.masks["masks"]) - set(mask_by_image.values()))
        contents = replace(contents, entries=entries, orphans=orphans, shared_files=shared_files)
        return self._add_mask_inputs(contents, matched, legend)

    def _add_mask_inputs(
        self, contents: SourceContents, matched: MatchedFiles, legend: dict[str, str]
    ) -> SourceContents:
        """Give each annotated entry all that is needed to convert its mask to class ids.

        `legend` gives the source's own name for each value in its masks, if it has such names.
        """
        ignore_masks = matched.mask_by_image("ignore_masks")
        valid_masks = matched.mask_by_image("valid_masks")
        self.check_class_map(legend.values())
        mapped_legend = {value: (name, self.map_class(name)) for value, name in legend.items()}
        entries = []
        for entry in contents.entries:
            # Without its valid mask, an image would be scored on pixels that were never marked.
            lacks_valid_mask = self.valid_masks and entry.rel_path not in valid_masks
            if not entry.annotation or lacks_valid_mask:
                entries.append(entry._replace(annotation="", annotation_data=None))
                continue
            mask_inputs = MaskInputs(
                mapped_legend,
                entry.annotation_data if isinstance(entry.annotation_data, Shapes) else None,
                ignore_masks.get(entry.rel_path),
                valid_masks.get(entry.rel_path),
            )
            entries.append(entry._replace(annotation_data=mask_inputs))
        class_names = [class_name for _, class_name in mapped_legend.values()]
        return replace(
            contents,
            entries=entries,
            annotation="masks",
            shared_files=[*contents.shared_files, *ignore_masks.values(), *valid_masks.values()],
            classes=dict.fromkeys(name for name in class_names if name.lower() != IGNORE_NAME),
        )

    def _select_listed(self, entries: list[Entry], raw: RawFolder) -> list[Entry]:
        """Return the entries that the files of `lists` name, each with its list's part."""
        entry_by_id = {entry.sample_id: entry for entry in entries}
        finder = IdFinder((entry.sample_id, entry.rel_path) for entry in entries)
        list_files = (
            (part, path)
            for part, patterns in self.lists.items()
            for pattern in patterns
            for path in find_list_files(pattern, raw)
        )
        selected: dict[str, Entry] = {}
        for part, path in list_files:
            listed = read_list(path, finder, part)
            if listed.ambiguous:
                line = min(listed.ambiguous)
                raise InputError(
                    f"{path}, line {line}: expected one image, found that "
                    f"'{listed.ambiguous[line]}' fits several. Give --from a folder that holds one "
                    "dataset."
                )
            present = [entry_by_id[sample_id] for sample_id in listed.ids]
            # A listed file that is not there becomes an error row of the manifest.
            absent = [
                Entry(name, name, entries[0].domain, label="", split="")
                for name in listed.missing.values()
            ]
            for entry in present + absent:
                first_part = selected.setdefault(entry.sample_id, entry._replace(split=part)).split
                if first_part != part:
                    raise InputError(
                        f"{path}: expected {entry.sample_id} in one part, found it "
                        f"in {first_part} and {part} [id-overlap]. Correct `lists`."
                    )
        return list(selected.values())
