"""Making a project, and adding datasets to it."""

from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"
