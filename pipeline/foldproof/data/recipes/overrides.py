"""`--set KEY=VALUE`, applied to a dataset's and a benchmark's entries."""

import re
from collections.abc import Sequence
from typing import Any

from foldproof.data.layouts import SOURCE_KEYS
from foldproof.utils.errors import InputError
from foldproof.utils.yaml_files import parse_yaml

_FILES = ("files", "images")
_BENCHMARK_KEYS = ("split", "baseline", "scoring", "task")
# Choosing another protocol or model drops the old one's settings, except these.
_CHOICES = {"split.protocol": ("version", "seed"), "baseline.model": ("size", "seeds")}


def apply_overrides(dataset: Any, benchmark: Any, overrides: Sequence[str]) -> None:
    for override in sorted(overrides, key=lambda text: text.partition("=")[0] not in _CHOICES):
        key, equals, text = override.partition("=")
        if not equals or not key:
            raise InputError(f"--set: expected KEY=VALUE, found '{override}'.")
        steps = key.split(".")
        if steps[0] in _BENCHMARK_KEYS:
            entry = benchmark
        else:
            entry = dataset["sources"][0] if steps[0] in SOURCE_KEYS else dataset
        # `files` and `images` are one key.
        if steps[-1] in _FILES and isinstance(entry, dict) and len(steps) == 1:
            steps = [next((name for name in _FILES if name in entry), key)]
        try:
            for step in steps[:-1]:
                entry = entry[int(step)] if isinstance(entry, list) else entry.setdefault(step, {})
            value = _parse(text)
            if key in _CHOICES and entry.get(steps[-1]) != value:
                for other in set(entry) - {steps[-1], *_CHOICES[key]}:
                    del entry[other]
            entry[int(steps[-1]) if isinstance(entry, list) else steps[-1]] = value
        except ValueError, IndexError, TypeError, AttributeError:
            raise InputError(
                f"--set: expected a key such as split.seed or sources.0.images, found '{key}'."
            ) from None


def _parse(text: str) -> Any:
    # YAML would read the patterns "{class}/*" and "*/*" as a mapping and an alias.
    return text if re.match(r"\*|\{[^:{}]+\}", text) else parse_yaml(text, f"--set '{text}'")
