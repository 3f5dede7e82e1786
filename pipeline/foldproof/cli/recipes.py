"""`foldproof recipes`."""

from argparse import ArgumentParser, Namespace

lazy from foldproof.data.recipes import load_recipe, recipe_files

HELP = "list the recipes"


def add_arguments(parser: ArgumentParser) -> None:
    """It has no options."""


def run(options: Namespace) -> None:
    for name in recipe_files():
        recipe = load_recipe(name)
        untried = "" if recipe.get("tried", True) else " (never run on the real download)"
        print(f"{name:20}{recipe['summary']}{untried}")
