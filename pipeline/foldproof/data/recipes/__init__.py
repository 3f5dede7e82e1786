"""Load recipes: YAML files that hold the params.yaml entries for a known dataset or layout."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from foldproof.data.layouts.lookup import find_list_files
from foldproof.data.layouts.patterns import Pattern
from foldproof.data.layouts.walk import RawFolder
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text
from foldproof.utils.text import safe_path, suggest_name
from foldproof.utils.yaml_files import read_yaml

# Keys whose value decides which other keys their section may have.
_SELECTOR_KEYS = {"protocol", "model"}


def recipe_files() -> dict[str, Path]:
    """Return the file of each recipe that comes with foldproof, sorted by name."""
    return dict(sorted((path.stem, path) for path in Path(__file__).parent.glob("*.yaml")))


def load_recipe(name: str | Path) -> Any:
    """Load a built-in recipe by its name, or the user's own by its path.

    A recipe with `like: NAME` starts from that recipe, and states only what differs.
    """
    path = recipe_files().get(str(name), Path(name))
    if path.suffix not in (".yaml", ".yml") or not path.is_file():
        raise InputError(
            f"Expected the name of a recipe, found '{name}'. "
            f"{suggest_name(str(name), recipe_files())} Name one with --recipe."
        )
    recipe = read_yaml(path)
    if "like" in recipe:
        base = load_recipe(recipe.pop("like"))
        recipe = _merge(base, recipe)
    for section in ("dataset", "benchmark"):
        if not isinstance(recipe.get(section), dict):
            raise InputError(f"{path}: expected a `{section}` section, found none. Add it.")
    return recipe


def dataset_for(recipe: Any, raw: RawFolder) -> Any:
    """Return a copy of the recipe's `dataset` section that suits the way `raw` is laid out.

    Each of a recipe's `alternatives` has patterns under `when`, and changes under `dataset`. The
    first whose patterns all match a file is used.
    """
    dataset = deepcopy(recipe["dataset"])
    for alternative in recipe.get("alternatives", ()):
        if all(any(map(Pattern(text).match, raw.files)) for text in alternative["when"]):
            dataset.update(deepcopy(alternative["dataset"]))
            break
    return dataset


def _merge(base: Any, changes: Any) -> Any:
    """Merge `changes` into `base`. A section that names a protocol or a model starts afresh."""
    are_sections = isinstance(base, dict) and isinstance(changes, dict)
    if not are_sections or changes.keys() & _SELECTOR_KEYS:
        return changes
    for key, value in changes.items():
        base[key] = _merge(base.get(key), value)
    return base


def curated_files(recipe: Any, raw: RawFolder) -> dict[str, str]:
    """Return the text of each file that a recipe's `curated` section describes, by its name.

    A file is described in one of three ways: as ids with spaces between, as `from` with the
    patterns of raw lists to join, or as each group's first and last numeric id.
    """
    text_by_name = {}
    for name, description in recipe.get("curated", {}).items():
        if isinstance(description, str):
            lines = description.split()
        elif "from" in description:
            lines = _join_lists(description["from"], raw)
        else:
            lines = ["id,group"]
            for group, (first_id, last_id) in description.items():
                lines += [f"{sample_id},{group}" for sample_id in range(first_id, last_id + 1)]
        text_by_name[safe_path(name)] = "".join(f"{line}\n" for line in lines)
    return text_by_name


def _join_lists(patterns: list[str], raw: RawFolder) -> list[str]:
    """Return the lines of all the raw files that match `patterns`."""
    lines = []
    for pattern in patterns:
        for path in find_list_files(pattern, raw):
            lines += read_text(path).splitlines()
    return lines
