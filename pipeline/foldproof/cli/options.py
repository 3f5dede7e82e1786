"""Arguments of `add_argument` that several commands share."""

from typing import Any

# An option that takes several values, and may be repeated.
SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}
# The `--set KEY=VALUE` option.
OVERRIDES: dict[str, Any] = SEVERAL | {"dest": "overrides", "default": [], "metavar": "KEY=VALUE"}
