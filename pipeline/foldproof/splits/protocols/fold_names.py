"""Name folds. A fold's name is also that of a folder, so it must be valid on every system."""

import re
from typing import Annotated

from pydantic import StringConstraints

from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

# The name of the fold in a split that has just one.
ONLY_FOLD = "fold0"
# A name that the user gives a fold in params.yaml.
FoldName = Annotated[str, StringConstraints(pattern=r"^\w[\w+-]*$")]
_UNSAFE_IN_FOLDER_NAMES = re.compile(r'[/\\:*?"<>|\x00-\x1f]|^\.')


def name_folds(domains: list[str]) -> list[str]:
    """Return a fold's name for each domain. Raise if two would name the same folder."""
    names = [_UNSAFE_IN_FOLDER_NAMES.sub("_", domain) for domain in domains]
    if not names or len({name.casefold() for name in names}) < len(names):
        raise InputError(
            f"Expected folds with distinct names, found {format_list(names, 20) or 'none'}. "
            "Rename a domain, or change split.test_domains."
        )
    return names
