"""Recipes: YAML files that hold the params.yaml entries for a known layout."""

from pathlib import Path
from typing import Any

from foldproof.data.layouts.patterns import Pattern
from foldproof.data.layouts.walk import RawFolder
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text
from foldproof.utils.text import safe_path, suggest_name
from foldproof.utils.yaml_files import read_yaml

_CHOICES = ("protocol", "model")


def recipe_files() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in Path(__file__).parent.glob("*.yaml")))


def load_recipe(name: str | Path) -> Any:
    """A recipe that comes with foldproof, or the user's own file."""
    path = recipe_files().get(str(name), Path(name))
    if path.suffix not in (".yaml", ".yml") or not path.is_file():
        raise InputError(
            f"Expected the name of a recipe, found '{name}'. "
            f"{suggest_name(str(name), recipe_files())} Name one with --recipe."
        )
    recipe = read_yaml(path)
    if "like" in recipe:
        recipe = _changed(load_recipe(recipe.pop("like")), recipe)
    for key in ("dataset", "benchmark"):
        if not isinstance(recipe.get(key), dict):
            raise InputError(f"{path}: expected a `{key}` section, found none. Add it.")
    return recipe


def _changed(base: Any, changes: Any) -> Any:
    """Mappings merge, except one that names a protocol or a model, and so starts afresh."""
    if not isinstance(base, dict) or not isinstance(changes, dict) or set(changes) & set(_CHOICES):
        return changes
    for key, value in changes.items():
        base[key] = _changed(base.get(key), value)
    return base


def curated_files(recipe: Any, raw: RawFolder) -> dict[str, str]:
    """The text of each file that a recipe brings.

    It gives ids, or each group's first and last id, or `from` which raw files to join.
    """
    files = {}
    for name, content in recipe.get("curated", {}).items():
        if isinstance(content, str):
            lines = content.split()
        elif "from" in content:
            lines = [line for text in content["from"] for line in _raw_lines(raw, text)]
        else:
            ids = ((n, group) for group, (a, b) in content.items() for n in range(a, b + 1))
            lines = ["id,group", *(f"{number},{group}" for number, group in ids)]
        files[safe_path(name)] = "".join(f"{line}\n" for line in lines)
    return files


def _raw_lines(raw: RawFolder, pattern: str) -> list[str]:
    paths = Pattern(pattern).lists_in(raw)
    return [line for path in paths for line in read_text(raw.root / path).splitlines()]
