"""`foldproof init`: add to a folder whatever a project needs, and overwrite nothing."""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path

from foldproof import __version__
from foldproof.project.paths import Project
from foldproof.project.privacy import PRIVATE_PATHS
from foldproof.project.setup import TEMPLATES, Yaml
from foldproof.utils.errors import InputError
from foldproof.utils.files import add_lines, read_text, write_text
from foldproof.utils.text import format_list
from foldproof.utils.yaml_files import parse_yaml, read_yaml, write_yaml

_REQUIRED_LINES = {
    ".gitignore": [
        "/.foldproof/",
        "/data/raw/*",
        "/data/masks/",
        "/data/caches/",
        "/data/models/",
        "/metrics/**/*.html",
        "/dvc_plots/",
    ],
    ".dvcignore": ["/.foldproof/"],
    # Converted line endings would change the hashes.
    ".gitattributes": ["/data/** -text", "/metrics/** -text"],
}
# These outputs of dvc.yaml name no sample, so even a private project keeps them in git.
_PUBLIC_OUTPUTS = ("provenance.json", "${key}.json", "/plots")
# This output must be missing from a new checkout, so neither git nor DVC keeps it.
_LOCATED = "data/masks/.${key}.located"
_OUTPUT_SECTIONS = ("outs", "metrics", "plots")


def init_project(root: Path, private: bool = False) -> Project:
    """Make `root` a git repository and a DVC project, with foldproof's stages and params.

    A private project keeps every file that names samples in DVC's storage, and out of git.
    """
    project = Project(root)
    if private and not project.is_private:
        _require_no_samples_in_git(root)
    private = private or project.is_private
    # Both merges can refuse, so they come before anything is written.
    pipeline_path = root / "dvc.yaml"
    template = _pipeline_template(private)
    pipeline = _merge_pipeline(pipeline_path, template, private)
    params = _merge_params(project.params)

    root.mkdir(parents=True, exist_ok=True)
    _init_git_and_dvc(root)
    for file_name, lines in _REQUIRED_LINES.items():
        add_lines(root / file_name, lines)
    if private:
        add_lines(root / ".gitignore", PRIVATE_PATHS)
    if not pipeline_path.exists():
        write_text(pipeline_path, template)
    elif pipeline:
        write_yaml(pipeline_path, pipeline)
    if params:
        write_yaml(project.params, params)
    return project


def update_pipeline(project: Project) -> bool:
    """Add the output flags that an earlier release's dvc.yaml lacks. Return whether any were."""
    path = project.root / "dvc.yaml"
    private = project.is_private
    pipeline = read_yaml(path)
    template_stages = parse_yaml(_pipeline_template(private), "dvc.yaml")["stages"]
    changed = _protect_outputs(pipeline.get("stages") or {}, template_stages, private)
    if changed:
        write_yaml(path, pipeline)
    if private:
        add_lines(project.root / ".gitignore", PRIVATE_PATHS)
    return changed


def _init_git_and_dvc(root: Path) -> None:
    git_root = _run(root, "git", "rev-parse", "--show-toplevel", required=False)
    if not git_root:
        _run(root, "git", "init", "--quiet")
    if not (root / ".dvc").is_dir():
        is_subfolder = git_root and Path(git_root).resolve() != root.resolve()
        options = ["--subdir"] if is_subfolder else []
        _run(root, sys.executable, "-m", "dvc", "init", "--quiet", *options)
        _run(root, sys.executable, "-m", "dvc", "config", "core.analytics", "false")


def _protect_outputs(stages: Yaml, template_stages: Yaml, private: bool) -> bool:
    """Set `persist` on each output of foldproof's stages, and in a private project `cache` too.

    `stages` is edited in place. Return whether it changed.
    """
    changed = False
    for name, section in product(template_stages, _OUTPUT_SECTIONS):
        template_flags = dict(map(_path_and_flags, template_stages[name]["do"].get(section, [])))
        outputs = stages.get(name, {}).get("do", {}).get(section, [])
        for index, output in enumerate(outputs):
            path, flags = _path_and_flags(output)
            if path not in template_flags:
                continue
            required_flags = {"persist": True}
            if private and template_flags[path].get("cache"):
                required_flags["cache"] = True
            new_flags = dict(flags) | required_flags
            if new_flags != dict(flags):
                # Parsed from one line, so that it is written as one line, as in the template.
                written = ", ".join(
                    f"{key}: {json.dumps(value)}" for key, value in new_flags.items()
                )
                outputs[index] = {path: parse_yaml(f"{{{written}}}", "dvc.yaml")}
                changed = True
    return changed


def _path_and_flags(output: Yaml) -> tuple[str, Yaml]:
    """Read an output of dvc.yaml, which is either `path` or `path: {flags}`."""
    if not isinstance(output, dict):
        return output, {}
    [(path, flags)] = output.items()
    return path, flags


def _require_no_samples_in_git(root: Path) -> None:
    command = ("git", "ls-files", "--", "data/manifests", "data/splits")
    if root.is_dir() and (tracked := _run(root, *command, required=False)):
        raise InputError(
            "--private: expected a project whose samples are not in git yet, found "
            f"{format_list(tracked.splitlines(), 2)}, which git's history would keep. Start a new "
            "repository with `foldproof init DIR --private`. Nothing was changed."
        )


def _pipeline_template(private: bool) -> str:
    """Return the text of a new dvc.yaml. `cache: true` moves an output from git to DVC."""
    template = read_text(TEMPLATES / "dvc.yaml")
    if not private:
        return template
    lines = []
    for line in template.splitlines(keepends=True):
        is_public = any(output in line for output in (*_PUBLIC_OUTPUTS, _LOCATED))
        lines.append(line if is_public else line.replace("cache: false", "cache: true"))
    return "".join(lines)


def _merge_pipeline(path: Path, template: str, private: bool) -> Yaml | None:
    """Return dvc.yaml with the stages and flags that it lacks, or None if it lacks none."""
    pipeline = read_yaml(path) if path.exists() else {}
    stages = pipeline["stages"] = pipeline.get("stages") or {}
    template_stages = parse_yaml(template, "dvc.yaml")["stages"]
    for name in template_stages:
        if name in stages and f"foldproof stage {name}" not in str(stages[name]):
            raise InputError(
                f"{path}: expected the stage name '{name}' to be free, found a stage of yours. "
                "Rename it, or run `foldproof init` in a subfolder. Nothing was changed."
            )
    missing = {name: stage for name, stage in template_stages.items() if name not in stages}
    stages.update(missing)
    convert_inputs = stages["convert"].get("do", {}).get("deps", [])
    if "locate" in missing and _LOCATED not in convert_inputs:
        convert_inputs.append(_LOCATED)
    flags_changed = _protect_outputs(stages, template_stages, private)
    return pipeline if missing or flags_changed else None


def _merge_params(path: Path) -> Yaml | None:
    """Return params.yaml with the top-level keys that it lacks, or None if it lacks none."""
    template = read_yaml(TEMPLATES / "params.yaml")
    template["foldproof"] = __version__
    params = read_yaml(path) if path.exists() else {}
    if not params:
        return template
    if "foldproof" not in params and (params.get("datasets") or params.get("benchmarks")):
        raise InputError(
            f"{path}: expected the keys `datasets` and `benchmarks` to be free, found them in "
            "use. Rename yours, or run `foldproof init` in a subfolder. Nothing was changed."
        )
    missing = {key: value for key, value in template.items() if params.get(key) is None}
    params.update(missing)
    return params if missing else None


def _run(folder: Path, *command: str, required: bool = True) -> str:
    """Run a command and return its output. A failure gives "" if the command is not `required`."""
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if process.returncode == 0:
        return process.stdout.strip()
    if required:
        raise InputError(f"`{' '.join(command)}` failed in {folder}: {process.stderr.strip()}")
    return ""
