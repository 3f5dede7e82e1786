"""Apply `--set KEY=VALUE` options to a dataset's and a benchmark's entries of params.yaml."""

import re
from collections.abc import Sequence
from typing import Any

from foldproof.data.layouts import SOURCE_KEYS
from foldproof.utils.errors import InputError
from foldproof.utils.yaml_files import parse_yaml

# Two names for one key of a source.
_PATTERN_KEYS = ("files", "images")
_BENCHMARK_KEYS = ("split", "baseline", "scoring", "task")
# Choosing another protocol or model drops the old one's settings, except these.
_KEPT_AFTER_CHOOSING = {"split.protocol": ("version", "seed"), "baseline.model": ("size", "seeds")}


def apply_overrides(dataset: Any, benchmark: Any, overrides: Sequence[str]) -> None:
    """Change `dataset` and `benchmark` in place. Each key is a dotted path, such as split.seed."""
    # Protocols and models are chosen first, so that choosing drops no other override.
    ordered = sorted(overrides, key=lambda text: text.partition("=")[0] not in _KEPT_AFTER_CHOOSING)
    for override in ordered:
        key, equals_sign, value_text = override.partition("=")
        if not equals_sign or not key:
            raise InputError(f"--set: expected KEY=VALUE, found '{override}'.")
        section = _section_for(key, dataset, benchmark)
        try:
            _set_value(section, key, value_text)
        except ValueError, IndexError, TypeError, AttributeError:
            raise InputError(
                f"--set: expected a key such as split.seed or sources.0.images, found '{key}'."
            ) from None


def first_key(override: str) -> str:
    """Return the key with which an override starts: `split` for split.seed=1."""
    return re.split(r"[.=]", override)[0]


def is_benchmark_key(override: str) -> bool:
    return first_key(override) in _BENCHMARK_KEYS


def _section_for(key: str, dataset: Any, benchmark: Any) -> Any:
    """Return where a dotted key starts: the benchmark, the first source or the dataset."""
    if is_benchmark_key(key):
        return benchmark
    if first_key(key) in SOURCE_KEYS:
        return dataset["sources"][0]
    return dataset


def _set_value(section: Any, key: str, value_text: str) -> None:
    """Set a dotted key below `section`, and make the sections on the way. Numbers index lists."""
    *steps, last_step = key.split(".")
    if key in _PATTERN_KEYS and isinstance(section, dict):
        # Replace the pattern under whichever name the source has for it.
        last_step = next((name for name in _PATTERN_KEYS if name in section), key)
    for step in steps:
        section = section[int(step)] if isinstance(section, list) else section.setdefault(step, {})
    value = _parse_value(value_text)
    if key in _KEPT_AFTER_CHOOSING and section.get(last_step) != value:
        for stale_key in set(section) - {last_step, *_KEPT_AFTER_CHOOSING[key]}:
            del section[stale_key]
    section[int(last_step) if isinstance(section, list) else last_step] = value


def _parse_value(text: str) -> Any:
    # YAML would read the patterns "{class}/*" and "*/*" as a mapping and an alias.
    is_pattern = re.match(r"\*|\{[^:{}]+\}", text)
    return text if is_pattern else parse_yaml(text, f"--set '{text}'")
