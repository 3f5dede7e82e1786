"""The settings that every layout shares, and the list of samples that each one returns."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from posixpath import basename
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from foldproof.data.annotations import DEFAULT_ANNOTATION
from foldproof.data.annotations.boxes import ImageBoxes
from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.annotations.masks.convert import MaskInputs
from foldproof.data.annotations.masks.shapes import Shapes
from foldproof.data.layouts.path_fields import PathReader
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import DEFAULT_MODALITY, MODALITIES
from foldproof.data.names import name_key
from foldproof.data.readers.parquet import EmbeddedFile
from foldproof.utils.errors import InputError
from foldproof.utils.parts import Part
from foldproof.utils.settings import Names, Settings
from foldproof.utils.text import suggest_name

# The domain of every sample in a source that names no domains.
ONE_DOMAIN = "all"
# A key of `class_map` that is at least this similar to an unmapped name is taken for a typo.
_TYPO_SIMILARITY = 0.75


class Entry(NamedTuple):
    """One sample, as a layout lists it. Paths start at the raw folder."""

    sample_id: str
    rel_path: str
    # One name for each level of the domain hierarchy.
    domain: tuple[str, ...]
    label: str
    # The part that the download itself puts the sample in, or "".
    split: str
    # The path of its annotation file, and what has been read of the annotation so far.
    annotation: str = ""
    annotation_data: MaskInputs | Shapes | ImageBoxes | None = None
    # For a row of a table that holds the sample itself: its text, values or file, and its line.
    content: str | np.ndarray | EmbeddedFile | None = None
    line: int | None = None
    # Its value for each kind of id, such as "id:patient".
    group_ids: Mapping[str, str] = {}
    tracklet: str | None = None
    rate: str | None = None
    # For a case with a file for each channel, how many there are. `rel_path` is the first.
    channel_files: int | None = None
    # The other files of a sample that has several in one folder, such as the slices of a series.
    further_files: Sequence[str] = ()
    # The hash of the cells that tell it from another row with the same values.
    particulars: str | None = None
    # The cells of its row, or of the rows that describe it. Those without a role may hold an id.
    cells: Mapping[str, str] = {}

    @property
    def optional_columns(self) -> dict[str, str]:
        """Return the cells of the manifest that only some layouts give."""
        line = None if self.line is None else str(self.line)
        cells = {"tracklet": self.tracklet, "rate": self.rate, **self.group_ids, "line": line}
        cells["particulars"] = self.particulars
        if self.channel_files:
            cells["channel_files"] = str(self.channel_files)
        if self.further_files:
            # A slash is the one character that no name can hold.
            cells["further_files"] = "/".join(map(basename, self.further_files))
        if isinstance(self.content, EmbeddedFile):
            cells["file_name"] = self.content.name
        return {name: value for name, value in cells.items() if value is not None}


class NoFilesError(InputError):
    """No file in the raw folder matches a source's pattern."""


@dataclass(frozen=True)
class SourceContents:
    """Everything that reading one source found."""

    entries: list[Entry]
    # The name of each level of the domain hierarchy, outermost first.
    levels: list[str]
    # Files that the source accounts for, so that they are not reported as overlooked samples.
    other_files: Collection[str] = ()
    # Columns that were given no role.
    unused_fields: Collection[str] = ()
    # The kind of annotation, such as "masks" or "boxes".
    annotation: str = DEFAULT_ANNOTATION
    # Annotations that belong to no sample.
    orphans: Collection[str] = ()
    modality: str = DEFAULT_MODALITY
    # Files that were read besides each sample's own file and annotation.
    shared_files: Collection[str] = ()
    # The classes that the annotations declare, each with its COCO id if it has one.
    classes: Mapping[str, int | None] = field(default_factory=dict)
    # For rows of numbers, the columns that hold them.
    value_columns: Collection[str] = ()


class Source(Settings):
    """One set of a dataset's files, and what their paths or columns mean.

    A field is a `{name}` in the source's pattern, a column of its tables, or a piece of the path
    such as `{folder1}`. The keys from `id` to `rate` are roles. Each is a template over the fields,
    such as "{site}/{camera}", or fixed text. An empty `id`, `class` or `split` means none.
    """

    name: str | None = None
    """What tables, results and the dataset's `left_out` call this source. By default it is named
    after its pattern or table."""

    input: str | None = None
    """What each sample is: `image`, `text`, `values` (a row of numbers), `signal`, `volume`,
    `dicom` (a file as an image), `dicom-series` (a series as a volume), `video`, `video-frames`,
    `file` (anything else, compared by its bytes), or a modality from a plugin. By default it is
    detected from the files' suffixes or the table's columns, and is `file` for DICOM and video."""

    id: str | None = None
    """Each sample's id, as a template over the pattern's fields or the table's columns, such as
    `"{patient}-{visit}"`. The default is the field `id`, `sample_id` or `image_id`; without one,
    a file is named by its path, and a row by a hash of its content."""

    domain: str | None = None
    """Each sample's domain, as a template or as fixed text such as `kvasir`. Slashes make a
    hierarchy: `"{lab}/{scanner}"`. The default joins the fields `domain`, `site` and `camera`;
    without those, data other than images uses `centre`, `center` or `hospital`."""

    label: str | None = Field(None, alias="class")
    """Each sample's class, as a template or as fixed text. The default is the field `class`,
    `label` or `class_name`."""

    group: str | list[str] | None = None
    """The id of a group that no split divides, as a template such as `"{case}"`. With a list,
    samples that share any of the ids stay together. The default is the fields `group`, `patient`,
    `subject` and `video`, each with or without `_id`. Data other than images also uses `speaker`,
    `participant`, `user`, `author`, `device` and `recording`. Ids that are recognised in other
    fields stay together too."""

    not_group: Names = []  # noqa: RUF012 - pydantic copies defaults
    """Fields that are not ids, though they look like ids. Their values may cross the split."""

    split: str | None = None
    """The part that the download itself puts each sample in (`train`, `val` or `test`, or `query`
    and `gallery` for re-identification), as a template or as fixed text. The default is the field
    `split`."""

    split_map: dict[str, Part] = Field(default_factory=dict)
    """The part that each value of `split` stands for, such as `{learn: train, ood: test}`."""

    parts: dict[Part, Names] = Field(default_factory=dict)
    """The folders that hold each of the download's own parts, for samples without a `split`, such
    as `{train: seg_train, test: "*/seg_test"}`. Each is a path from the top of the raw folder."""

    plain_folders: Names = []  # noqa: RUF012 - pydantic copies defaults
    """Names of folders that say nothing about a sample, such as `images`. The fields `folder1`,
    `folder2` and so on count the folders from the inside, and skip these and the `parts`."""

    tracklet: str | None = None
    """The tracklet that each frame belongs to, as a template: a run of frames of one person on
    one camera, which stays in one part. The default is the field `tracklet` or `tracklet_id`."""

    rate: str | None = None
    """The sampling rate in Hz of signals whose files do not state it, as a number or a template.
    The default is the field `rate`. For `video-frames`, it is the number of frames to take from
    each second, by default 1."""

    fills_in: bool = False
    """With `true`, this source adds only the samples whose ids no earlier source has. With
    `false`, an id that two sources share is an error."""

    class_map: dict[str, str] = Field(default_factory=dict)
    """The dataset's class for each of this source's names: its labels, or the names in its boxes,
    colour table or COCO categories. A name that is already a class needs no entry. Mapping a name
    to `ignore` withholds samples with that label, leaves out its boxes, and makes its pixels count
    in neither training nor scoring."""

    mask_values: Literal["binary", "inverted", "ids"] | dict[str, str] | None = None
    """How the values in masks become classes. `binary`, the default with two classes, reads 1-bit,
    0/1, 0/255 and 16-bit masks, one colour, or paint on a clear layer, and cuts soft edges at 128.
    `inverted` is the same with the object in black. `ids`, the default with more classes, takes
    grey levels, palette indices or the values in SBD's `.mat` files as class ids. A mapping such
    as `{0: background, 1: lesion, 255: ignore}` gives the class of each grey level, index or
    `"r,g,b"` colour."""

    mask_frame: Literal["upright", "stored"] | None = None
    """How masks lie on images that EXIF turns, needed only where their sizes do not tell. Use
    `upright` if they were drawn on the picture as viewers show it, and `stored` if they were drawn
    on the pixels as the file stores them."""

    @field_validator("input")
    @classmethod
    def _require_known_modality(cls, name: str | None) -> str | None:
        if name is not None and name not in MODALITIES:
            raise ValueError(f"unknown input '{name}'. {suggest_name(name, MODALITIES)}")
        return name

    @property
    def display_name(self) -> str:
        return self.name or self.describe()

    def path_reader(self) -> PathReader:
        return PathReader(self.parts, self.plain_folders)

    def map_class(self, name: str) -> str:
        """Return the dataset's class for one of this source's names, or `IGNORE_NAME`."""
        if not self.class_map:
            return name
        # An entry with the exact spelling wins over one that differs in case or separators.
        loose_matches = (
            target for key, target in self.class_map.items() if name_key(key) == name_key(name)
        )
        class_name = self.class_map.get(name) or next(loose_matches, name)
        return IGNORE_NAME if name_key(class_name) == IGNORE_NAME else class_name

    def check_class_map(self, names: Collection[str]) -> None:
        """Raise if a key of `class_map` looks like a typo of one of the source's class `names`.

        Other unknown keys pass, since they may be for data that is not here.
        """
        name_by_key = {name_key(name): name for name in names}
        unmapped = sorted(name_by_key.keys() - set(map(name_key, self.class_map)))
        for key in self.class_map:
            if name_key(key) in name_by_key:
                continue
            similar = get_close_matches(name_key(key), unmapped, n=1, cutoff=_TYPO_SIMILARITY)
            if similar:
                raise InputError(
                    f"params.yaml: expected one of the source's names in `class_map`, found "
                    f"'{key}'. Did you mean '{name_by_key[similar[0]]}'? If not, remove it."
                )

    @abstractmethod
    def read(self, raw: RawFolder, curated: Path) -> SourceContents:
        """List the source's samples. `curated` is the folder of the files that the user wrote."""

    @abstractmethod
    def describe(self) -> str:
        """Return a phrase that says where the source's files are."""
