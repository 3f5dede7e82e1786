"""params.md: every key of params.yaml, from the `Settings` classes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from foldproof.data.manifest.settings import DatasetSettings
from foldproof.project.params import BenchmarkSettings
from foldproof.splits.protocols import AnyProtocol
from foldproof.tasks import TASKS
from foldproof.utils.settings import Settings
from reference.keys import Key, keys_of, settings_in
from reference.markdown import code, code_list, table

INTRODUCTION = """\
# params.yaml

`foldproof add` writes this file. Edit it, or change keys with `foldproof add NAME --set KEY=VALUE`.

- `foldproof` is the installed version. DVC cannot see the code, so change this key after an
  upgrade. Every stage then runs again, and frozen splits are only verified.
- `datasets.<name>` is a [dataset](#dataset), which says what the files are. It has one or more
  [sources](#source).
- `benchmarks.<name>` is a [benchmark](#benchmark), which says how a dataset is tested. It has a
  [split](#split), a [baseline](#baseline) and [scoring](#scoring) choices.

A name starts with a small letter, and holds small letters, digits, `-` and `_`. An unknown key is
an error. Below, `signal.rate` means the key `rate` in the section `signal`, and an empty default
means that the key is unset."""

SOURCE = """\
Each item of `datasets.<name>.sources` reads one set of files. Without `layout`, the other keys
decide it: `table` gives `table`, `boxes` gives `boxes`, a `masks` that ends in `.json` gives
`coco-masks`, and anything else gives `files`. `files` is another name for the key `images`.
Every layout takes these keys:"""

SPLIT = """\
`benchmarks.<name>.split` must name a `protocol`.
[Choose and version a split](../guides/choose-a-split.md) says which one suits your data.
Every protocol takes these keys, such as `split.protocol` and `split.version`:"""

BASELINE = """\
`benchmarks.<name>.baseline` names a `model`; the default is the task's first one below.
`model: none` stops the pipeline at the checked split. See
[Train a baseline](../guides/train-a-baseline.md). Every other model takes these keys,
beside `baseline.model`:"""


def blocks() -> Iterator[str]:
    yield INTRODUCTION
    yield "## Dataset"
    yield "These are the keys of `datasets.<name>`; see [the guide](../guides/add-a-dataset.md)."
    yield _table(keys_of(DatasetSettings))

    yield "## Source"
    yield SOURCE
    yield from _choice("layout", settings_in(DatasetSettings.model_fields["sources"].annotation))

    yield "## Benchmark"
    yield f"These are the keys of `benchmarks.<name>`. The tasks are {code_list(TASKS)}."
    yield _table(keys_of(BenchmarkSettings))

    yield "## Split"
    yield SPLIT
    yield from _choice("protocol", settings_in(AnyProtocol))

    yield from _baseline()
    yield from _scoring()


def _choice(selector: str, variants: Sequence[type[Settings]]) -> Iterator[str]:
    """Yield the keys that all variants share, then a section for each value of `selector`."""
    shared = _shared_keys(variants)
    yield _table(shared)
    for variant in variants:
        yield f"### {selector.capitalize()} {_name(variant, selector)}"
        listed = shared
        if (parent := variant.__base__) in variants:
            yield f"It also takes the keys of {_name(parent, selector)}."
            listed = list(keys_of(parent))
        yield _variant_table(variant, selector, listed)


def _baseline() -> Iterator[str]:
    shared = _shared_keys([model for task in TASKS.values() for model in task.models])
    yield "## Baseline"
    yield BASELINE
    yield _table(shared)
    without_models = [name for name, task in TASKS.items() if not task.models]
    yield f"These tasks have only `model: none`: {code_list(without_models)}."
    for name, task in TASKS.items():
        for model in task.models:
            yield f"### Model {_name(model, 'model')} for {name}"
            yield _variant_table(model, "model", shared)


def _scoring() -> Iterator[str]:
    keys = {name: list(keys_of(task.scoring_settings)) for name, task in TASKS.items()}
    without_choices = [name for name in keys if not keys[name]]
    yield "## Scoring"
    yield (
        "`benchmarks.<name>.scoring` holds the choices that change a score. Write `scoring: {}` to "
        f"take the defaults. These tasks have no choices: {code_list(without_choices)}."
    )
    for name, task_keys in keys.items():
        if task_keys:
            yield f"### Scoring for {name}"
            yield _table(task_keys)


def _shared_keys(variants: Sequence[type[Settings]]) -> list[Key]:
    """Return the keys that have the same values, default and description in every variant."""
    first, *others = (list(keys_of(variant)) for variant in variants)
    return [key for key in first if all(key in other for other in others)]


def _name(variant: type[Settings], selector: str) -> str:
    (value,) = get_args(variant.model_fields[selector].annotation)
    return code(value)


def _variant_table(variant: type[Settings], selector: str, listed: Sequence[Key]) -> str:
    """Return a table of the keys that are not `listed` already, starting with the selector."""
    keys = {key.name: key for key in keys_of(variant) if key not in listed}
    # In params.yaml the selector chooses the class, so the class's default for it never applies.
    first = keys.pop(code(selector))._replace(default="")
    return _table([first, *keys.values()])


def _table(keys: Iterable[Key]) -> str:
    return table(["Key", "Values", "Default", "Description"], keys)
