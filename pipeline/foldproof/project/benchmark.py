"""A benchmark as the stages see it: its settings, its manifest and its verified split."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.baselines import baseline_class
from foldproof.baselines.base import Baseline
from foldproof.baselines.settings import BackboneSettings, NoModel
from foldproof.data.manifest.tables import Manifest
from foldproof.data.raw_files import RawFile
from foldproof.project.freshness import once_for_state
from foldproof.project.params import Params
from foldproof.project.paths import Project, weights_file
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.leaks import check_folds, not_checked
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


class Benchmark:
    def __init__(self, project: Project, name: str) -> None:
        self.project, self.name = project, name
        self.settings = Params(project.params).benchmark(name)
        self.task = TASKS[self.settings.task](self.settings.scoring)

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.project.manifest(self.settings.dataset))

    @cached_property
    def split(self) -> Split:
        return verified_split(self.settings.split, self.manifest, self.project.splits(self.name))

    @cached_property
    def baseline(self) -> Baseline | None:
        settings = self.settings.baseline
        if isinstance(settings, NoModel):
            return None
        self.require_compatible()
        backbone = NO_BACKBONE
        if isinstance(settings, BackboneSettings):
            backbone = find_backbone(settings.backbone, self.project.root, settings.revision)
        return baseline_class(settings)(settings, backbone)

    def require_compatible(self) -> None:
        """Stop unless task and baseline can take this dataset."""
        settings, target, modality = (
            self.settings,
            self.manifest.info.annotation,
            self.manifest.info.modality,
        )
        if not self.task.supports(target, modality):
            others = " or ".join(f"`task: {name}`" for name in tasks_for(target, modality)[:2])
            raise InputError(
                f"{settings.task}: expected a dataset with {' or '.join(self.task.annotation_names)}"
                f"{f' on {self.task.modality}s' if self.task.modality else ''}, found one with "
                f"{target} on {self.manifest.modality.noun}s. "
                f"{f'Set {others}, or correct' if others else 'Correct'} the dataset's sources."
            )
        self.task.require_usable(self.manifest)
        if getattr(settings.baseline, "modality", modality) != modality:
            able = self.task.default_model(modality)
            raise InputError(
                f"baseline.model: expected a model that reads {self.manifest.modality.noun}s, found "
                f"{settings.baseline.model}. Set `baseline: {{model: {able}}}`."
            )

    @cached_property
    def domains(self) -> pd.Series:
        return self.settings.split.domains(self.manifest)

    def subset(self, fold: str, part: Part) -> FoldSubset:
        masks = self.project.masks(self.settings.dataset).resolve()
        return FoldSubset(
            fold,
            self.split.folds[fold],
            self.split.train_fingerprint(fold),
            part,
            self.manifest,
            self.domains,
            masks,
        )

    def kept_weights(self) -> dict[Path, Path] | None:
        """Each file that `baseline.weights` must hold, and its place among the models."""
        if self.baseline is None or (given := self.baseline.settings.weights) is None:
            return None
        kept, models = self.project.root / Path(given).expanduser(), self.project.models(self.name)
        if models.resolve() in (kept.resolve(), *kept.resolve().parents):
            raise InputError(
                f"baseline.weights: expected a folder of your own, found {given}, which "
                "is cleared before training. Copy the folder elsewhere, and name the copy."
            )
        seeds = self.baseline.settings.seeds
        places = [weights_file(fold, seed) for fold in self.split.folds for seed in seeds]
        files = {kept / place: place for place in places}
        for path in (path for path in files if not path.is_file()):
            raise InputError(
                f"baseline.weights: expected {path}, found nothing there. Name a copy of a folder "
                "such as data/models/<benchmark>, with the same folds and seeds."
            )
        return files

    def findings(self) -> list[Finding]:
        stored = read_json(self.project.findings(self.name))["findings"]
        return [Finding(**finding) for finding in stored]

    def write_report(
        self, path: Path, scores: TaskResult | None = None, head: Mapping[str, Any] | None = None
    ) -> None:
        settings, split = self.settings, self.split
        chosen = {**split.parameters, **settings.scoring.model_dump()}
        baseline = settings.baseline.model_dump(exclude_none=True)
        protocol = {
            "dataset": f"{settings.dataset} ({settings.task})",
            "split": f"{split.version}, fingerprint {split.fingerprint}",
            **{key.replace("_", " "): value for key, value in chosen.items() if value is not None},
            "baseline": ", ".join(f"{key} {value}" for key, value in baseline.items()),
        }
        subject = ReportContent(
            f"Benchmark {self.name}",
            self.project.raw(settings.dataset),
            self.project.masks(settings.dataset),
            self.manifest,
            split.folds,
            self.findings(),
            not_checked(self.manifest),
            protocol,
            {**(head or {}), **scores.metrics} if scores else {},
            scores.cases if scores else {},
            [plot for plot in scores.plots.values() if isinstance(plot, str)] if scores else [],
        )
        write_text(path, render_page(subject))

    def allowed_leaks(self) -> list[str]:
        """Pass the gate: stop unless this very split was checked, and has no other leaks."""
        path = self.project.findings(self.name)
        verdict = read_json(path)
        serious = [
            finding for finding in verdict.get("findings", []) if finding["severity"] != "warning"
        ]
        codes = {finding["code"] for finding in serious}
        stale = CheckError(
            f"{path}: expected a passed check of {self.split.version}, found a failed or an "
            "older one. Run `dvc repro`."
        )
        allow = self.settings.split.allow
        if verdict.get("fingerprint") != self.split.fingerprint or codes - set(allow):
            raise stale

        def check_again() -> None:
            """A newer manifest may have links that show a leak in the same split."""
            found = check_folds(self.manifest, self.split.folds)
            if {finding.code for finding in found if finding.severity == "error"} - codes:
                raise stale

        state = [self.manifest.fingerprint, self.split.fingerprint, sorted(codes)]
        once_for_state(self.project, f"split-{self.name}", state, check_again)
        return sorted(codes)

    def raw_files(self, ids: list[str]) -> list[RawFile]:
        dataset = self.settings.dataset
        return self.manifest.files(ids, self.project.raw(dataset), self.project.masks(dataset))

    def training_files(self) -> list[RawFile]:
        folds = self.split.folds.values()
        return self.raw_files(sorted({id_ for fold in folds for id_ in fold.train + fold.val}))

    def print_split(self, split: Split) -> None:
        path = self.project.split(self.name, split.version)
        print(
            f"Split {path} ({self.settings.split.protocol}, fingerprint {split.fingerprint[:12]})"
        )
        width = max(map(len, split.folds))
        for name, fold in split.folds.items():
            counts = "  ".join(f"{part} {number:,}" for part, number in fold.counts.items())
            counts += f"  queries {len(fold.queries['test']):,}" if fold.queries else ""
            print(f"  {name:{width}}  {counts}")
            if fold.episodes:
                print(f"  {'':{width}}  tests {format_list(fold.episodes.classes['test'], 10)}")
