"""params.yaml, as typed settings. Each stage validates only the entry that it works on."""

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

_PAIRS = {
    "episode": "`split.protocol: class-folds` and a few-shot `task`",
    "query": "`split.protocol: identities` and `task: re-identification`",
}


class BenchmarkSettings(Settings):
    """The last two sections get their types from the task."""

    dataset: str
    task: str
    split: AnyProtocol
    baseline: Any
    scoring: Any

    @field_validator("task")
    @classmethod
    def _task_is_known(cls, task: str) -> str:
        if task not in TASKS:
            raise ValueError(f"unknown task '{task}'. {suggest_name(task, TASKS)}")
        return task

    @field_validator("split")
    @classmethod
    def _only_leaks_are_allowed(cls, split: Protocol) -> Protocol:
        for code in split.allow:
            if code not in LEAKS:
                raise ValueError(
                    f"`allow` expects a leak, found '{code}'. {suggest_name(code, LEAKS)}"
                )
        return split

    @model_validator(mode="after")
    def _protocol_suits_the_task(self) -> Self:
        task = TASKS[self.task]
        if len(units := {task.unit, self.split.unit}) > 1:
            raise ValueError(
                f"expected {_PAIRS[min(units)]} to go together, "
                f"found {self.split.protocol} with {self.task}. Change one of the two."
            )
        task.validate_protocol(self.task, self.split)
        return self


class Params:
    def __init__(self, path: Path, content: Mapping[str, Any] | None = None) -> None:
        self._path = path
        self.content = read_yaml(path) if content is None else content

    def dataset(self, name: str) -> DatasetSettings:
        return self._entry("datasets", name, DatasetSettings)

    def benchmark(self, name: str) -> BenchmarkSettings:
        task = TASKS[self._entry("benchmarks", name, BenchmarkSettings).task]
        sections: dict[str, Any] = {
            "baseline": baseline_settings_type(task.models),
            "scoring": task.scoring_settings,
        }
        typed = create_model("BenchmarkSettings", __base__=BenchmarkSettings, **sections)
        return self._entry("benchmarks", name, typed)

    def _entry[Section: Settings](self, section: str, name: str, kind: type[Section]) -> Section:
        require_plain_name(name)
        entries = self.content.get(section)
        known = [str(key) for key in entries] if isinstance(entries, dict) else []
        if not isinstance(entries, dict) or name not in entries:
            raise InputError(
                f"{self._path}: expected '{name}' under `{section}`, found no such entry. "
                + suggest_name(name, known)
            )
        return validate_section(kind, entries[name], f"{self._path}: {section}.{name}")


def require_plain_name(name: str) -> None:
    """DVC pastes names into shell commands without quotes, and YAML reads some as other types."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name in ("true", "false", "null"):
        raise InputError(
            f"Expected a name of small letters, digits, - and _ that starts with a letter, "
            f"found '{name}'. Choose another."
        )
