"""params.yaml, as typed settings. Each stage validates only the entry that it works on."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, create_model, field_validator, model_validator

from foldproof.baselines.settings import choice_of
from foldproof.checks.findings import LEAKS
from foldproof.errors import InputError
from foldproof.manifest.settings import DatasetSettings
from foldproof.protocols import AnyProtocol
from foldproof.protocols.base import Protocol
from foldproof.settings import Settings
from foldproof.tasks import TASKS
from foldproof.text import suggestion
from foldproof.yamlfiles import read_yaml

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
            raise ValueError(f"unknown task '{task}'. {suggestion(task, TASKS)}")
        return task

    @field_validator("split")
    @classmethod
    def _only_leaks_are_allowed(cls, split: Protocol) -> Protocol:
        for code in split.allow:
            if code not in LEAKS:
                raise ValueError(
                    f"`allow` expects a leak, found '{code}'. {suggestion(code, LEAKS)}"
                )
        return split

    @model_validator(mode="after")
    def _protocol_suits_the_task(self) -> Self:
        task, ways = TASKS[self.task], getattr(self.split, "ways", None)
        if len(units := {task.unit, self.split.unit}) > 1:
            raise ValueError(
                f"expected {_PAIRS[min(units)]} to go together, "
                f"found {self.split.protocol} with {self.task}. Change one of the two."
            )
        if task.unit == "episode" and ways not in task.ways:
            wanted = f"{task.ways[0]}{' or more' * (len(task.ways) > 1)}"
            raise ValueError(f"expected `split.ways` to be {wanted} for {self.task}, found {ways}.")
        return self


class Params:
    def __init__(self, path: Path, content: Mapping[str, Any] | None = None) -> None:
        self._path = path
        self.content = read_yaml(path) if content is None else content

    def dataset(self, name: str) -> DatasetSettings:
        return self._entry("datasets", name, DatasetSettings)

    def benchmark(self, name: str) -> BenchmarkSettings:
        task = TASKS[self._entry("benchmarks", name, BenchmarkSettings).task]
        sections: dict[str, Any] = {"baseline": choice_of(task.models), "scoring": task.choices}
        typed = create_model("BenchmarkSettings", __base__=BenchmarkSettings, **sections)
        return self._entry("benchmarks", name, typed)

    def _entry[Section: Settings](self, section: str, name: str, kind: type[Section]) -> Section:
        require_plain_name(name)
        entries = self.content.get(section)
        known = [str(key) for key in entries] if isinstance(entries, dict) else []
        if not isinstance(entries, dict) or name not in entries:
            raise InputError(
                f"{self._path}: expected '{name}' under `{section}`, found no such entry. "
                + suggestion(name, known)
            )
        try:
            return kind.model_validate(entries[name])
        except ValidationError as error:
            problems = _describe(error, entries[name], f"{section}.{name}")
            raise InputError("\n".join(f"{self._path}: {each}" for each in problems)) from None


def require_plain_name(name: str) -> None:
    """DVC pastes names into shell commands without quotes, and YAML reads some as other types."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name in ("true", "false", "null"):
        raise InputError(
            f"Expected a name of small letters, digits, - and _ that starts with a letter, "
            f"found '{name}'. Choose another."
        )


def _describe(error: ValidationError, given: Any, prefix: str) -> Iterator[str]:
    problems: dict[str, list[str]] = {}
    found = {}
    for each in error.errors():
        context, place = each.get("ctx", {}), prefix + _path_in(given, each["loc"])
        if each["type"] == "value_error":
            problem = str(context["error"])
        elif each["type"] == "missing":
            problem = f"expected the key '{each['loc'][-1]}', found none. Add it."
        elif each["type"] == "union_tag_not_found":
            problem = f"expected the key {context['discriminator']}, found none. Add it."
        elif each["type"] == "union_tag_invalid":
            tags = re.findall(r"'([^']+)'", context["expected_tags"])
            what = context["discriminator"].strip("'")
            problem = f"unknown {what} '{context['tag']}'. {suggestion(context['tag'], tags)}"
        else:
            problem = re.sub(r"^Input should be| or instance of \w+", "", each["msg"]).strip()
            found[place] = each["input"]
        problems.setdefault(place, []).append(problem)
    for place, texts in problems.items():
        joined = ", or ".join(texts)
        yield f"{place}: " + (
            f"expected {joined}; found {found[place]!r}." if place in found else joined
        )


def _path_in(given: Any, steps: tuple[int | str, ...]) -> str:
    """The steps that are keys of the user's file; pydantic adds those of its unions."""
    path = ""
    for step in steps:
        in_list = isinstance(given, list) and isinstance(step, int)
        if in_list or (isinstance(given, dict) and step in given):
            given, path = given[step], f"{path}.{step}"
    return path
