"""Creating a project (`foldproof init`), and adding datasets to it (`foldproof add`).

templates/ holds the files that a project starts with, and demos/ the datasets of `init --demo`.
"""

from pathlib import Path
from typing import Any

TEMPLATES = Path(__file__).parent / "templates"

# YAML content as it was parsed, comments included, so that it can be edited and written back.
type Yaml = Any
