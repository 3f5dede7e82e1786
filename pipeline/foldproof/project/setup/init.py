"""`foldproof init`: add to a folder whatever a project lacks, and overwrite nothing."""

import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Any

from foldproof import __version__
from foldproof.project.paths import Project
from foldproof.project.privacy import PRIVATE_PATHS
from foldproof.project.setup import TEMPLATES
from foldproof.utils.errors import InputError
from foldproof.utils.files import add_lines, read_text, write_text
from foldproof.utils.text import format_list
from foldproof.utils.yaml_files import parse_yaml, read_yaml, write_yaml

_LINES = {
    ".gitignore": [
        *("/.foldproof/", "/data/raw/*", "/data/masks/", "/data/caches/", "/data/models/"),
        "/metrics/**/*.html",
        "/dvc_plots/",
    ],
    ".dvcignore": ["/.foldproof/"],
    # Converted line endings would change the hashes.
    ".gitattributes": ["/data/** -text", "/metrics/** -text"],
}


def init_project(root: Path, private: bool = False) -> Project:
    project = Project(root)
    if private and not project.is_private:
        _require_no_samples_in_git(root)
    private = private or project.is_private
    pipeline = _pipeline(private)
    stages = _merged_stages(root / "dvc.yaml", pipeline, private)
    params = _merged_params(project.params)

    root.mkdir(parents=True, exist_ok=True)
    top = _run(root, "git", "rev-parse", "--show-toplevel", required=False)
    if not top:
        _run(root, "git", "init", "--quiet")
    if not (root / ".dvc").is_dir():
        inside = ["--subdir"] if top and Path(top).resolve() != root.resolve() else []
        _run(root, sys.executable, "-m", "dvc", "init", "--quiet", *inside)
        _run(root, sys.executable, "-m", "dvc", "config", "core.analytics", "false")
    for name, lines in _LINES.items():
        add_lines(root / name, lines)
    if private:
        add_lines(root / ".gitignore", PRIVATE_PATHS)
    if not (root / "dvc.yaml").exists():
        write_text(root / "dvc.yaml", pipeline)
    elif stages:
        write_yaml(root / "dvc.yaml", stages)
    if params:
        write_yaml(project.params, params)
    return project


def update_pipeline(project: Project) -> bool:
    """Give the outputs in an earlier release's dvc.yaml today's flags. Says whether any changed."""
    path, private = project.root / "dvc.yaml", project.is_private
    content = read_yaml(path)
    ours = parse_yaml(_pipeline(private), "dvc.yaml")["stages"]
    if changed := _protect_outputs(content.get("stages") or {}, ours, private):
        write_yaml(path, content)
    if private:
        add_lines(project.root / ".gitignore", PRIVATE_PATHS)
    return changed


def _protect_outputs(stages: Any, ours: Any, private: bool) -> bool:
    """Set `persist` on each output of foldproof's stages, and in a private project `cache` too."""
    changed = False
    for name, section in product(ours, ("outs", "metrics", "plots")):
        wanted = {
            path: flags for out in ours[name]["do"].get(section, []) for path, flags in out.items()
        }
        outputs = stages.get(name, {}).get("do", {}).get(section, [])
        for position, output in enumerate(outputs):
            entry: Any = output if isinstance(output, dict) else {output: {}}
            [(path, flags)] = entry.items()
            if path not in wanted:
                continue
            needed = {"persist": True}
            if private and wanted[path].get("cache"):
                needed["cache"] = True
            if not needed.items() <= dict(flags).items():
                outputs[position], changed = {path: dict(flags) | needed}, True
    return changed


def _require_no_samples_in_git(root: Path) -> None:
    command = ("git", "ls-files", "--", "data/manifests", "data/splits")
    if root.is_dir() and (tracked := _run(root, *command, required=False)):
        raise InputError(
            f"--private: expected a project whose samples are not in git yet, found "
            f"{format_list(tracked.splitlines(), 2)}, which git's history would keep. Start a new "
            "repository with `foldproof init DIR --private`. Nothing was changed."
        )


def _pipeline(private: bool) -> str:
    pipeline = read_text(TEMPLATES / "dvc.yaml")
    if not private:
        return pipeline
    public = ("provenance.json", "${key}.json", "/plots")
    return "".join(
        line
        if any(name in line for name in public)
        else line.replace("cache: false", "cache: true")
        for line in pipeline.splitlines(keepends=True)
    )


def _merged_stages(path: Path, pipeline: str, private: bool) -> Any:
    """The existing dvc.yaml with the stages and flags that it lacks, or None if it lacks none."""
    existing = read_yaml(path) if path.exists() else {}
    stages = existing["stages"] = existing.get("stages") or {}
    ours = parse_yaml(pipeline, "dvc.yaml")["stages"]
    for name in ours:
        if name in stages and f"foldproof stage {name}" not in str(stages[name]):
            raise InputError(
                f"{path}: expected the stage name '{name}' to be free, found a stage of yours. "
                "Rename it, or run `foldproof init` in a subfolder. Nothing was changed."
            )
    missing = {name: stage for name, stage in ours.items() if name not in stages}
    stages.update(missing)
    return existing if _protect_outputs(stages, ours, private) or missing else None


def _merged_params(path: Path) -> Any:
    ours = read_yaml(TEMPLATES / "params.yaml")
    ours["foldproof"] = __version__
    existing = read_yaml(path) if path.exists() else {}
    if not existing:
        return ours
    if "foldproof" not in existing and (existing.get("datasets") or existing.get("benchmarks")):
        raise InputError(
            f"{path}: expected the keys `datasets` and `benchmarks` to be free, found them in "
            "use. Rename yours, or run `foldproof init` in a subfolder. Nothing was changed."
        )
    missing = {key: value for key, value in ours.items() if existing.get(key) is None}
    existing.update(missing)
    return existing if missing else None


def _run(folder: Path, *command: str, required: bool = True) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode and required:
        raise InputError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")
    return "" if done.returncode else done.stdout.strip()
