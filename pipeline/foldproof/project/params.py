"""Reading params.yaml into typed settings. Each stage validates only the entry that it works on."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import create_model, field_validator, model_validator

from foldproof.baselines.settings import baseline_settings_type
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.splits.checks.findings import LEAKS
from foldproof.splits.protocols import AnyProtocol
from foldproof.splits.protocols.base import Protocol
from foldproof.tasks import TASKS
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings, validate_section
from foldproof.utils.text import suggest_name
from foldproof.utils.yaml_files import read_yaml

# A unit is what gets one prediction. Any unit but the sample has a protocol and tasks of its own.
_SETTINGS_FOR_UNIT = {
    "episode": "`split.protocol: class-folds` and a few-shot `task`",
    "query": "`split.protocol: identities` and `task: re-identification`",
}
_YAML_KEYWORDS = ("true", "false", "null")


class BenchmarkSettings(Settings):
    """A benchmark says how a dataset is tested: its task, split, baseline and scoring."""

    dataset: str
    """The name of an entry under `datasets`. Several benchmarks may share one dataset."""
    task: str
    """What is predicted, such as `classification` or `detection`. It decides the metrics, and
    which keys `baseline` and `scoring` take."""
    split: AnyProtocol
    """How the samples are divided into folds, each with a training, validation and test part."""
    # The types of these two depend on the task, so `Params.benchmark` fills them in.
    baseline: Any
    """The model that the pipeline trains and scores on each fold. `{model: none}` trains
    nothing."""
    scoring: Any
    """The task's choices that change a score, such as a threshold. `{}` takes the defaults."""

    @field_validator("task")
    @classmethod
    def _require_known_task(cls, task: str) -> str:
        if task not in TASKS:
            raise ValueError(f"unknown task '{task}'. {suggest_name(task, TASKS)}")
        return task

    @field_validator("split")
    @classmethod
    def _require_only_leaks_allowed(cls, split: Protocol) -> Protocol:
        for code in split.allow:
            if code not in LEAKS:
                raise ValueError(
                    f"`allow` expects a leak, found '{code}'. {suggest_name(code, LEAKS)}"
                )
        return split

    @model_validator(mode="after")
    def _require_protocol_for_task(self) -> Self:
        task = TASKS[self.task]
        if task.scored_unit != self.split.scored_unit:
            special_unit = min({task.scored_unit, self.split.scored_unit} - {"sample"})
            raise ValueError(
                f"expected {_SETTINGS_FOR_UNIT[special_unit]} to go together, "
                f"found {self.split.protocol} with {self.task}. Change one of the two."
            )
        task.validate_protocol(self.task, self.split)
        return self


class Params:
    """The content of params.yaml. Pass `content` to validate entries that are not yet written."""

    def __init__(self, path: Path, content: Mapping[str, Any] | None = None) -> None:
        self._path = path
        self.content = read_yaml(path) if content is None else content

    def dataset(self, name: str) -> DatasetSettings:
        """Validate and return `datasets.<name>`."""
        return self._validate_entry("datasets", name, DatasetSettings)

    def benchmark(self, name: str) -> BenchmarkSettings:
        """Validate and return `benchmarks.<name>`."""
        # The first pass finds the task, whose types for `baseline` and `scoring` the second uses.
        task = TASKS[self._validate_entry("benchmarks", name, BenchmarkSettings).task]
        field_types: dict[str, Any] = {
            "baseline": baseline_settings_type(task.models),
            "scoring": task.scoring_settings,
        }
        for_task = create_model("BenchmarkSettings", __base__=BenchmarkSettings, **field_types)
        return self._validate_entry("benchmarks", name, for_task)

    def _validate_entry[Entry: Settings](
        self, section: str, name: str, settings_type: type[Entry]
    ) -> Entry:
        require_plain_name(name)
        entries = self.content.get(section)
        if not isinstance(entries, dict):
            entries = {}
        if name not in entries:
            raise InputError(
                f"{self._path}: expected '{name}' under `{section}`, found no such entry. "
                + suggest_name(name, [str(key) for key in entries])
            )
        return validate_section(settings_type, entries[name], f"{self._path}: {section}.{name}")


def require_plain_name(name: str) -> None:
    """Raise an `InputError` unless `name` is safe as the name of a dataset, benchmark or result.

    DVC pastes names into shell commands without quotes, and YAML reads some words as other types.
    """
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name in _YAML_KEYWORDS:
        raise InputError(
            "Expected a name of small letters, digits, - and _ that starts with a letter, "
            f"found '{name}'. Choose another."
        )
