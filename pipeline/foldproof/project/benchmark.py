"""One benchmark of a project: its settings, task, manifest, split and baseline."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.baselines import baseline_class
from foldproof.baselines.base import Baseline
from foldproof.baselines.settings import BackboneSettings, NoModel
from foldproof.data.manifest.tables import Manifest
from foldproof.data.modalities import read_as
from foldproof.data.raw_files import RawFile
from foldproof.project.freshness import once_for_state
from foldproof.project.params import Params
from foldproof.project.paths import Project, weights_file
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.leaks import check_folds, not_checked
from foldproof.splits.checks.questions import ask_about_ids
from foldproof.splits.model import Split
from foldproof.splits.protocols.freeze import verified_split
from foldproof.tasks import TASKS, tasks_for
from foldproof.tasks.base import TaskResult
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import CheckError, InputError
from foldproof.utils.files import read_json, write_text
from foldproof.utils.parts import Part
from foldproof.utils.text import format_list
lazy from foldproof.baselines.backbones.files import NO_BACKBONE, find_backbone
lazy from foldproof.reports.page import ReportContent, render_page

# How many characters of a split's fingerprint are shown to people.
SHORT_FINGERPRINT = 12
_MAX_SUGGESTED_TASKS = 2


class Benchmark:
    """An entry under `benchmarks` in params.yaml, with the files that the stages made for it.

    Files are read on first use, so a stage can create this before the later stages have run.
    """

    def __init__(self, project: Project, name: str) -> None:
        self.project = project
        self.name = name
        self.settings = Params(project.params).benchmark(name)
        self.task = TASKS[self.settings.task](self.settings.scoring)

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.project.manifest(self.settings.dataset))

    @cached_property
    def split(self) -> Split:
        """Read the stored split, and verify it against the settings and the manifest."""
        return verified_split(self.settings.split, self.manifest, self.project.splits(self.name))

    @cached_property
    def baseline(self) -> Baseline | None:
        """Return the untrained baseline, or None for `model: none`."""
        settings = self.settings.baseline
        if isinstance(settings, NoModel):
            return None
        self.require_compatible()
        backbone = NO_BACKBONE
        if isinstance(settings, BackboneSettings):
            backbone = find_backbone(settings.backbone, self.project.root, settings.revision)
        return baseline_class(settings)(settings, backbone)

    @cached_property
    def domains(self) -> pd.Series:
        """Return each sample's domain, at the level that the split uses."""
        return self.settings.split.domains(self.manifest)

    def subset(self, fold: str, part: Part) -> FoldSubset:
        """Return the samples and ground truth of one part of a fold."""
        return FoldSubset(
            fold,
            self.split.folds[fold],
            self.split.train_fingerprint(fold),
            part,
            self.manifest,
            self.domains,
            self.project.masks(self.settings.dataset).resolve(),
        )

    def raw_files(self, ids: list[str]) -> list[RawFile]:
        """Return the file of each of these samples, in the same order."""
        dataset = self.settings.dataset
        return self.manifest.files(ids, self.project.raw(dataset), self.project.masks(dataset))

    def training_files(self) -> list[RawFile]:
        """Return the files of the samples that any fold trains or validates on."""
        ids = {id_ for fold in self.split.folds.values() for id_ in fold.train + fold.val}
        return self.raw_files(sorted(ids))

    def require_compatible(self) -> None:
        """Raise an `InputError` unless both the task and the baseline can take this dataset."""
        self._require_supported_dataset()
        self.task.require_usable(self.manifest)
        baseline = self.settings.baseline
        modality = read_as(self.manifest.info.modality)
        # `model: none` reads nothing, and has no modality.
        if getattr(baseline, "modality", modality) != modality:
            raise InputError(
                f"baseline.model: expected a model that reads {self.manifest.modality.noun}s, "
                f"found {baseline.model}. "
                f"Set `baseline: {{model: {self.task.default_model(modality)}}}`."
            )

    def _require_supported_dataset(self) -> None:
        annotation = self.manifest.info.annotation
        modality = self.manifest.info.modality
        if self.task.supports(annotation, modality):
            return
        expected = " or ".join(self.task.annotation_names)
        if self.task.modality:
            expected += f" on {self.task.modality}s"
        suitable_tasks = tasks_for(annotation, modality)[:_MAX_SUGGESTED_TASKS]
        suggestions = " or ".join(f"`task: {name}`" for name in suitable_tasks)
        remedy = f"Set {suggestions}, or correct" if suggestions else "Correct"
        raise InputError(
            f"{self.settings.task}: expected a dataset with {expected}, found one with "
            f"{annotation} on {self.manifest.modality.noun}s. {remedy} the dataset's sources."
        )

    def kept_weights(self) -> dict[Path, Path] | None:
        """Return the weights that `baseline.weights` supplies instead of training, if it is set.

        The keys are the user's files, one for each fold and seed. The values are the paths that
        they get in the benchmark's folder of models.
        """
        if self.baseline is None or (setting := self.baseline.settings.weights) is None:
            return None
        folder = self.project.root / Path(setting).expanduser()
        if folder.resolve().is_relative_to(self.project.models(self.name).resolve()):
            raise InputError(
                f"baseline.weights: expected a folder of your own, found {setting}, which "
                "is cleared before training. Copy the folder elsewhere, and name the copy."
            )
        seeds = self.baseline.settings.seeds
        relative_paths = [weights_file(fold, seed) for fold in self.split.folds for seed in seeds]
        files = {folder / path: path for path in relative_paths}
        missing = [path for path in files if not path.is_file()]
        if missing:
            raise InputError(
                f"baseline.weights: expected {missing[0]}, found nothing there. Name a copy of a "
                "folder such as data/models/<benchmark>, with the same folds and seeds."
            )
        return files

    def require_passed_check(self) -> list[str]:
        """Return the codes of the split's leaks, all of which `split.allow` permits.

        Raise a `CheckError` if the `check` stage has not passed on this very split.
        """
        path = self.project.findings(self.name)
        last_check = read_json(path)
        findings = last_check.get("findings", [])
        leak_codes = {finding["code"] for finding in findings if finding["severity"] != "warning"}
        not_passed = CheckError(
            f"{path}: expected a passed check of {self.split.version}, found an older one. "
            "Run `dvc repro`."
        )
        is_same_split = last_check.get("fingerprint") == self.split.fingerprint
        if not is_same_split:
            raise not_passed
        if failures := sorted(leak_codes - set(self.settings.split.allow)):
            raise CheckError(
                f"{path}: expected a passed check of {self.split.version}, found a failed one "
                f"({', '.join(failures)}). Set the next `split.version` to draw around a leak, and "
                "run `dvc repro`."
            )

        def require_no_new_leak() -> None:
            # A newer manifest may have links that show a leak in the same split.
            new_findings = check_folds(self.manifest, self.split.folds)
            new_findings += self.open_questions(self.split)
            errors = {finding.code for finding in new_findings if finding.severity != "warning"}
            if errors - leak_codes:
                raise not_passed

        state = [self.manifest.fingerprint, self.split.fingerprint, sorted(leak_codes)]
        once_for_state(self.project, f"split-{self.name}", state, require_no_new_leak)
        return sorted(leak_codes)

    def open_questions(self, split: Split) -> list[Finding]:
        """Return the questions that `split` raises. Where groups may cross, there are none."""
        if "group-across-parts" in self.settings.split.allow:
            return []
        command = f"foldproof add {self.settings.dataset}"
        return ask_about_ids(self.manifest, split.folds, command)

    def findings(self) -> list[Finding]:
        """Read the findings that the `check` stage stored."""
        stored = read_json(self.project.findings(self.name))["findings"]
        return [Finding(**finding) for finding in stored]

    def write_report(
        self, path: Path, scores: TaskResult | None = None, head: Mapping[str, Any] | None = None
    ) -> None:
        """Write the HTML report. `head` holds the sections of the metrics that precede `scores`."""
        plots = scores.plots.values() if scores else ()
        content = ReportContent(
            f"Benchmark {self.name}",
            self.project.raw(self.settings.dataset),
            self.project.masks(self.settings.dataset),
            self.manifest,
            self.split.folds,
            self.findings(),
            not_checked(self.manifest),
            protocol=self._protocol_table(),
            metrics={**(head or {}), **scores.metrics} if scores else {},
            cases=scores.cases if scores else {},
            # A plot is either an SVG drawing or a table for `dvc plots`.
            charts=[plot for plot in plots if isinstance(plot, str)],
        )
        write_text(path, render_page(content))

    def _protocol_table(self) -> dict[str, Any]:
        """Return the rows of the report's table of settings."""
        settings = self.settings
        choices = {**self.split.parameters, **settings.scoring.model_dump()}
        baseline = settings.baseline.model_dump(exclude_none=True)
        return {
            "dataset": f"{settings.dataset} ({settings.task})",
            "split": f"{self.split.version}, fingerprint {self.split.fingerprint}",
            **{key.replace("_", " "): value for key, value in choices.items() if value is not None},
            "baseline": ", ".join(f"{key} {value}" for key, value in baseline.items()),
        }

    def print_split(self, split: Split) -> None:
        """Print the split's file and fingerprint, and the size of each part of each fold."""
        path = self.project.split(self.name, split.version)
        fingerprint = split.fingerprint[:SHORT_FINGERPRINT]
        print(f"Split {path} ({self.settings.split.protocol}, fingerprint {fingerprint})")
        width = max(map(len, split.folds))
        for name, fold in split.folds.items():
            counts = "  ".join(f"{part} {count:,}" for part, count in fold.counts.items())
            if fold.queries:
                counts += f"  queries {len(fold.queries['test']):,}"
            print(f"  {name:{width}}  {counts}")
            if fold.episodes:
                print(f"  {'':{width}}  tests {format_list(fold.episodes.classes['test'], 10)}")
