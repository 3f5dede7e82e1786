"""List the built-in recipes, each with a summary.

A recipe says how to read and split a public dataset or a common layout of files. `foldproof add`
and `foldproof audit` take its name with --recipe.
"""

from argparse import ArgumentParser, Namespace

lazy from foldproof.data.recipes import load_recipe, recipe_files

HELP = "list the recipes"


def add_arguments(parser: ArgumentParser) -> None:
    """Add nothing: the command has no options."""


def run(options: Namespace) -> None:
    for name in recipe_files():
        recipe = load_recipe(name)
        caveat = "" if recipe.get("tried", True) else " (never run on the real download)"
        print(f"{name:20}{recipe['summary']}{caveat}")
