"""recipes.md: every recipe that comes with foldproof, from the recipes' YAML files."""

from collections.abc import Iterator
from typing import Any

from foldproof.data.recipes import load_recipe, recipe_files
from reference.markdown import code, code_list, table

INTRODUCTION = """\
# Recipes

A recipe holds the `params.yaml` entries for a known layout. `foldproof add NAME --from PATH` uses
the recipe called `NAME`, and `--recipe` names another. See
[Add your dataset](../guides/add-a-dataset.md), or [write a recipe](files.md#a-recipe).
"Reads" gives the
[patterns](../guides/add-a-dataset.md#describe-your-layout) that files must match below `PATH`."""

HEADER = ["Recipe", "Description", "Reads", "Task", "Protocol", "Baseline"]
PATTERN_KEYS = ("images", "files", "table", "masks", "boxes")


def blocks() -> Iterator[str]:
    recipes = {name: load_recipe(name) for name in recipe_files()}
    public = [name for name, recipe in recipes.items() if "about" in recipe["dataset"]]
    untried = [name for name in public if not recipes[name].get("tried", True)]

    yield INTRODUCTION
    yield "## For your own data"
    yield table(HEADER, (_row(name, recipes[name]) for name in recipes if name not in public))
    yield "## For public datasets"
    yield (
        f"**Never run on the real download:** {code_list(untried)}. Some others were "
        "[run on a part of it](limits.md#recipes-and-real-downloads)."
    )
    yield table(HEADER, (_row(name, recipes[name]) for name in public))


def _row(name: str, recipe: Any) -> list[str]:
    sources, benchmark = recipe["dataset"]["sources"], recipe["benchmark"]
    patterns = [source[key] for source in sources for key in PATTERN_KEYS if key in source]
    return [
        code(name),
        recipe["summary"],
        code_list(patterns) or "one table, and any files that it names",
        code(benchmark["task"]),
        code(benchmark["split"]["protocol"]),
        code(benchmark["baseline"]["model"]),
    ]
