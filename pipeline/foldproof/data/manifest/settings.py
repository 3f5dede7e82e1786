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
    title: str = ""
    source: str = ""
    citation: str = ""
    terms: str = ""


class Expected(Settings):
    samples: PositiveInt | None = None
    classes: PositiveInt | None = None
    domains: dict[str, PositiveInt] = Field(default_factory=dict)


class Identities(Settings):
    """Its presence says that each class is a person. These are the names that are no person."""

    distractors: Names = Field(default_factory=list)
    junk: Names = Field(default_factory=lambda: ["-1"])


class DatasetSettings(Settings):
    sources: list[AnySource] = Field(min_length=1)
    left_out: Names = []  # noqa: RUF012 - pydantic copies defaults
    ignore: Names = []  # noqa: RUF012 - pydantic copies defaults
    classes: list[str] | None = None
    class_sets: Literal["same", "common", "all"] = "same"
    group_scope: Literal["global", "domain"] | None = None
    identities: Identities | None = None
    signal: SignalSettings = SignalSettings()
    links: LinkSettings = LinkSettings()
    expect: Expected = Expected()
    about: About = About()

    @property
    def fingerprint(self) -> str:
        """Of what decides the manifest. Without defaults, so that a new setting changes none."""
        return hash_value(self.model_dump(mode="json", exclude={"about"}, exclude_defaults=True))

    @property
    def used_sources(self) -> list[Source]:
        return [source for source in self.sources if source.name not in self.left_out]

    @model_validator(mode="after")
    def _some_source_is_left(self) -> Self:
        if not self.used_sources:
            raise ValueError("expected a source that `left_out` does not name, found none.")
        return self
