"""The `files` layout: domain, class and group are read from each file's path."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.annotations.masks.convert import MaskInputs
from foldproof.data.annotations.masks.shapes import Shapes
from foldproof.data.layouts.base import Entry, NoFilesError, Source, SourceContents
from foldproof.data.layouts.patterns import Match, Pattern, located, matching, pair
from foldproof.data.layouts.roles import Roles
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import DEFAULT_MODALITY, MODALITIES, detect_modality
from foldproof.data.readers.colours import read_colours
from foldproof.data.readers.ids import IdFinder, is_annotation, is_image
from foldproof.data.readers.lists import read_list
from foldproof.utils.errors import InputError
from foldproof.utils.parts import Part
from foldproof.utils.settings import Names

_FEW_FILES = 9


class FilesSource(Source):
    """With `lists`, the samples are those that the download's own list files name."""

    layout: Literal["files"] = "files"
    images: str
    masks: str | None = None
    colour_table: str | None = None
    ignore_masks: str | None = None
    valid_masks: str | None = None
    unmasked: Literal["report", "ignore"] = "report"
    lists: dict[Part, Names] = {}  # noqa: RUF012 - pydantic copies defaults

    def describe(self) -> str:
        return f"{self.images}, with masks at {self.masks}" if self.masks else self.images

    def read(self, raw: RawFolder, curated: Path) -> SourceContents:
        modality = self._medium(raw)
        roles = self._roles(modality)
        if not any(map(Pattern(self.images).match, raw.files)):
            matching(raw, "images", self.images, is_image, NoFilesError)
        masks = {key: matching(raw, key, text, is_annotation) for key, text in self._masks.items()}
        if MODALITIES[modality].mask_suffix != ".png" and (self.ignore_masks or self.valid_masks):
            raise InputError(
                f"params.yaml: expected images beside `ignore_masks` or `valid_masks`, found "
                f"{modality}s. Mark such voxels with a value that `mask_values` ignores."
            )
        taken = {path for each in masks.values() for path in each}
        modality_class = MODALITIES[modality]
        suffixes = ("",) if modality_class.takes_any_suffix else modality_class.suffixes

        def is_sample(path: str) -> bool:
            return path not in taken and path.lower().endswith(suffixes)

        images = matching(raw, "images", self.images, is_sample, NoFilesError, f"{modality}s")
        entries = [roles.entry(path, match.fields) for path, match in images.items()]
        found = SourceContents(entries, roles.levels, list(taken), modality=modality)
        found = self._annotated(found, images, masks, raw, curated)
        if not self.lists and self.unmasked == "report":
            return found
        entries = self._listed(raw, found.entries) if self.lists else found.entries
        kept = [
            e for e in entries if e.annotation or e.annotation_data or self.unmasked == "report"
        ]
        return replace(found, entries=kept, other_files=[*found.other_files, *images])

    @property
    def _masks(self) -> dict[str, str]:
        keys = ("masks", "ignore_masks", "valid_masks")
        return {key: pattern for key in keys if (pattern := getattr(self, key))}

    def _medium(self, raw: RawFolder) -> str:
        """Images where the pattern fits any, and else whatever it fits."""
        pattern = Pattern(self.images)
        if self.input or any(map(pattern.match, filter(is_image, raw.files))):
            return self.input or DEFAULT_MODALITY
        fitting = pattern.matches(raw.files)
        # A few notes or lists are no dataset, unless the pattern asks for them.
        may_be_text = detect_modality([self.images], True) is not None or len(fitting) > _FEW_FILES
        return detect_modality(fitting) or detect_modality(fitting, may_be_text) or DEFAULT_MODALITY

    def _annotated(
        self,
        found: SourceContents,
        images: dict[str, Match],
        masks: dict[str, dict[str, Match]],
        raw: RawFolder,
        curated: Path,
    ) -> SourceContents:
        if not self.masks:
            return found
        legend, shared = {}, []
        if self.colour_table:
            [(path, in_raw), *_] = located(self.colour_table, "colour_table", raw, curated)
            legend, shared = read_colours(path), [in_raw] * bool(in_raw)
        mask_of = paired(raw, "masks", images, masks["masks"])
        entries = [
            each._replace(annotation=mask_of.get(each.rel_path, "")) for each in found.entries
        ]
        orphans = sorted(set(masks["masks"]) - set(mask_of.values()))
        found = replace(found, entries=entries, orphans=orphans, shared_files=shared)
        return self._with_mask_marks(found, images, masks, raw, legend)

    def _with_mask_marks(
        self,
        found: SourceContents,
        images: dict[str, Match],
        masks: dict[str, dict[str, Match]],
        raw: RawFolder,
        legend: dict[str, str],
    ) -> SourceContents:
        """`legend` gives the source's own name for each value. An entry's `marks` are shapes."""
        hiding, keeping = (
            paired(raw, key, images, masks[key]) if key in masks else {}
            for key in ("ignore_masks", "valid_masks")
        )
        self.require_known(legend.values())
        names = {value: (name, self.mapped(name)) for value, name in legend.items()}
        entries = [
            each._replace(
                annotation_data=MaskInputs(
                    names,
                    each.annotation_data if isinstance(each.annotation_data, Shapes) else None,
                    hiding.get(each.rel_path),
                    keeping.get(each.rel_path),
                )
            )
            # Without its valid mask, an image would be scored on pixels that were never marked.
            if each.annotation and (each.rel_path in keeping or not self.valid_masks)
            else each._replace(annotation="", annotation_data=None)
            for each in found.entries
        ]
        return replace(
            found,
            entries=entries,
            annotation="masks",
            shared_files=[*found.shared_files, *hiding.values(), *keeping.values()],
            classes={meant: None for _, meant in names.values() if meant.lower() != IGNORE_NAME},
        )

    def _roles(self, modality: str) -> Roles:
        where = f"The pattern '{self.images}'"
        roles = Roles(self, Pattern(self.images).fields, where, modality)
        pairs_by_name = self.masks or self.layout != "files"
        # It might name a patient, and passing over it would leak.
        for name in (name for name in roles.unused if name != "name" or not pairs_by_name):
            raise InputError(
                f"{where}: expected a role for each field, found none for {{{name}}}. Give it one "
                f'on the source in params.yaml, such as `group: "{{{name}}}"` or '
                f'`domain: "{{{name}}}"`, or write * in its place.'
            )
        return roles

    def _listed(self, raw: RawFolder, entries: list[Entry]) -> list[Entry]:
        by_id = {entry.sample_id: entry for entry in entries}
        finder = IdFinder((entry.sample_id, entry.rel_path) for entry in entries)
        listed: dict[str, Entry] = {}
        for part, patterns in self.lists.items():
            for path in (path for text in patterns for path in Pattern(text).lists_in(raw)):
                lines = read_list(raw.root / path, finder, part)
                for number, name in lines.ambiguous.items():
                    raise InputError(
                        f"{raw.root / path}, line {number}: expected one image, found that "
                        f"'{name}' fits several. Give --from a folder that holds one dataset."
                    )
                # A listed file that is not there becomes an error row of the manifest.
                absent = [Entry(n, n, entries[0].domain, "", "") for n in lines.missing.values()]
                for entry in (*(by_id[id_] for id_ in lines.ids), *absent):
                    first = listed.setdefault(entry.sample_id, entry._replace(split=part))
                    if first.split != part:
                        raise InputError(
                            f"{raw.root / path}: expected {entry.sample_id} in one part, found it "
                            f"in {first.split} and {part} [id-overlap]. Correct `lists`."
                        )
        return list(listed.values())


def paired(
    raw: RawFolder, key: str, images: dict[str, Match], others: dict[str, Match]
) -> dict[str, str]:
    if not (found := pair(images, others)):
        raise InputError(
            f"{raw.root}: expected images and {key.replace('_', ' ')} that share names, found such "
            f"as '{next(iter(images))}' and '{next(iter(others))}'. Put {{name}} where they agree "
            f"in the source's `images` and `{key}` patterns."
        )
    return found
