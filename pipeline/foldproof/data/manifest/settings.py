"""A dataset's section of params.yaml."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from foldproof.data.layouts import AnySource
from foldproof.data.layouts.base import Source
from foldproof.data.modalities.signal.settings import SignalSettings
from foldproof.links.settings import LinkSettings
from foldproof.utils.hashing import hash_value
from foldproof.utils.settings import Names, Settings


class About(Settings):
    """A dataset's `about` section: facts for its card, which change nothing in its manifest."""

    title: str = ""
    """The heading of the card. The default is the dataset's name."""

    source: str = ""
    """Where the data comes from, such as the address of its download."""

    citation: str = ""
    """The publication to cite when using the data."""

    terms: str = ""
    """The licence or terms of use."""


class Expected(Settings):
    """A dataset's `expect` section: the counts of the whole dataset. If fewer are found, results
    say `complete: false`."""

    samples: PositiveInt | None = None
    """The number of readable samples. In a dataset with masks, only those with a mask count."""

    classes: PositiveInt | None = None
    """The number of classes that occur in the samples."""

    domains: dict[str, PositiveInt] = Field(default_factory=dict)
    """The number of samples in each named domain, such as `{photo: 1670, sketch: 3929}`."""


class Identities(Settings):
    """A dataset's `identities` section, which names the labels that are not a person."""

    distractors: Names = Field(default_factory=list)
    """The labels of images that show none of the people, such as `"0000"`. They join no group and
    always go to the test gallery."""

    junk: Names = Field(default_factory=lambda: ["-1"])
    """The labels of images that are unusable. They are withheld from every part."""


class DatasetSettings(Settings):
    """One entry of `datasets`: where its samples are, and how their labels and ids are read."""

    sources: list[AnySource] = Field(min_length=1)
    """The layouts that list the samples in the dataset's raw folder. All must have the same
    modality, the same kind of annotation and the same number of domain levels."""

    left_out: Names = []  # noqa: RUF012 - pydantic copies defaults
    """The names of sources that are not read, such as an optional download that you lack."""

    ignore: Names = []  # noqa: RUF012 - pydantic copies defaults
    """Patterns of images that are not samples, so that no warning says that they were skipped."""

    classes: list[str] | None = None
    """The classes, in the order of their ids; any other label stops the run. The default is the
    labels that are found, sorted by name, or by value if all are whole numbers."""

    class_sets: Literal["same", "common", "all"] = "same"
    """What happens if domains have different classes: `same` stops the run, and `common` keeps
    only the classes that every domain has. `all` keeps every class, and one that training lacks
    is reported separately."""

    group_scope: Literal["global", "domain"] | None = None
    """What one group id in two domains means: `global` if it is one patient or video, `domain` if
    each domain numbers its own. Unset, such an id stops the run, except that the default is
    `global` with several kinds of id and for samples other than images."""

    leading_zeros: Literal["ignore", "keep"] | None = None
    """What ids such as 007 and 7 are: one id with `ignore`, and two with `keep`. Unset, they are
    two, and a split that puts them in different parts is undecided."""

    identities: Identities | None = None
    """Set this section, if only to `{}`, for re-identification. Each class is then a person and
    also a group, so that no person, and so no tracklet, lies in two parts."""

    signal: SignalSettings = SignalSettings()
    """How recordings are resampled, which of their channels are kept, and how they are cut."""

    links: LinkSettings = LinkSettings()
    """Which searches for near-copies and video frames run. By default, both do."""

    expect: Expected = Expected()
    """The counts of the whole dataset, by which an incomplete download is noticed."""

    about: About = About()
    """The title, source, citation and terms of use that the dataset's card shows."""

    @property
    def fingerprint(self) -> str:
        """The hash of the settings that decide the manifest.

        Defaults are left out, so that a setting which a release adds changes no fingerprint.
        """
        return hash_value(self.model_dump(mode="json", exclude={"about"}, exclude_defaults=True))

    @property
    def used_sources(self) -> list[Source]:
        """The sources that `left_out` does not name."""
        return [source for source in self.sources if source.name not in self.left_out]

    @model_validator(mode="after")
    def _require_a_used_source(self) -> Self:
        if not self.used_sources:
            raise ValueError("expected a source that `left_out` does not name, found none.")
        return self
