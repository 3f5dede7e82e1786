"""What a check reports, and the catalogue of stable codes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from foldproof.utils.text import format_list

Severity = Literal["error", "allowed", "warning"]
# A code, what is wrong, and the samples concerned: None where it concerns no sample.
Problem = tuple[str, str, Collection[str] | None]
_REDRAW = "Split again along the `group` column of samples.csv."
_REJECT = "A false pair can be marked `different` in pairs.csv."
_RESTORE = "Restore the split from git, or set the next `split.version`."


class Kind(NamedTuple):
    """A leak can be named in `split.allow`, a fault cannot, and a warning stops nothing."""

    weight: Literal["leak", "fault", "warning"]
    advice: str


CODES = {
    "id-overlap": Kind("leak", "List each sample in one part only."),
    "copy-across-parts": Kind("leak", f"Keep copies in one part. {_REDRAW}"),
    "near-copy-across-parts": Kind("leak", f"Keep edited copies in one part. {_REDRAW} {_REJECT}"),
    "sequence-across-parts": Kind("leak", f"Split by video, not by frame. {_REDRAW}"),
    "group-across-parts": Kind("leak", f"Keep each patient or video in one part. {_REDRAW}"),
    "validation-is-test": Kind("leak", "Select models on samples that are not tested on."),
    "test-is-everything": Kind("leak", "Test only on samples that were held out."),
    "repeated-id": Kind("leak", "List each sample once, or it counts several times."),
    "episode-shares-group": Kind("leak", "Draw each image of an episode from another group."),
    "repeated-support": Kind("leak", "Draw distinct supports, or the episode has fewer shots."),
    "test-class-in-training": Kind("fault", _RESTORE),
    "class-without-episodes": Kind("fault", "Raise `split.episodes`, in the next version."),
    "unfit-support": Kind("fault", _RESTORE),
    "ambiguous-query": Kind("fault", _RESTORE),
    "tracklet-cut": Kind("fault", "Make each tracklet a query or a part of the gallery, not both."),
    "shot-count": Kind("fault", _RESTORE),
    "step-out-of-order": Kind("fault", _RESTORE),
    "held-out-domain-leak": Kind("fault", _RESTORE),
    "empty-part": Kind("fault", "Give the part some samples."),
    "no-test-part": Kind("fault", "Hold out a part that neither training nor selection sees."),
    "missing-file": Kind("fault", "Restore the files, or correct the list."),
    "ambiguous-line": Kind("fault", "Write enough of each path to name one file."),
    "unusable-sample": Kind("fault", _RESTORE),
    "unaccounted-sample": Kind("fault", _RESTORE),
    "split-edited": Kind("fault", "A frozen split is never edited or renamed."),
    "no-validation-part": Kind("warning", "Make sure that nothing is selected on the test part."),
    "omitted-class": Kind(
        "warning", "Results name it, and do not compare with those that have it."
    ),
    "unlisted-file": Kind("warning", "Check that they were left out on purpose."),
    "broken-file": Kind("warning", "They are left out. Mend or download them again if you can."),
    "large-group": Kind("warning", f"Look at links.csv or the report. {_REJECT}"),
    "groups-contradicted": Kind("warning", "Check their group ids."),
    "rejected-pair-joined": Kind("warning", "Reject the other links between them too."),
    "missing-mask": Kind("warning", "Splits withhold them. Add their masks, if only empty ones."),
    "orphan-mask": Kind("warning", "Check that their images were left out on purpose."),
    "broken-mask": Kind("warning", "Splits withhold them. Download the masks again if you can."),
    "mask-size-mismatch": Kind("warning", "Splits withhold them. Export both at one size."),
    "empty-mask": Kind("warning", "They are scored as images with nothing to find."),
    "inverted-mask": Kind("warning", "Correct them, or set the source's `mask_values: inverted`."),
    "mask-grid-mismatch": Kind("warning", "Splits withhold them. Resample each mask to its image."),
    "missing-annotation": Kind("warning", "Splits withhold them. Add theirs, if only empty ones."),
    "orphan-annotation": Kind("warning", "Check that their images were left out on purpose."),
    "no-objects": Kind("warning", "They are kept, and any detection in them is a false one."),
    "empty-box": Kind("warning", "The boxes are left out, and their images kept."),
    "repeated-box": Kind("warning", "Each counts as one object."),
    "inverted-box": Kind("warning", "Splits withhold them. Check the convention of the boxes."),
    "box-out-of-frame": Kind(
        "warning", "Boxes are clipped, and an image with one wholly outside is withheld."
    ),
    "box-size-mismatch": Kind("warning", "Splits withhold them. Were the images resized?"),
    "boxes-turned": Kind("warning", "Their boxes were turned with them. Look at the report."),
    "box-orientation-unknown": Kind(
        "warning", "Splits withhold them. Set the source's `box_frame` to `upright` or `stored`."
    ),
    "query-without-match": Kind("warning", "They are not scored, as is usual."),
    "group-in-several-domains": Kind(
        "warning", "Each stays on one side. If domains number their own, set `group_scope: domain`."
    ),
    "tiny-image": Kind("warning", "Check that they are not icons or thumbnails."),
    "huge-image": Kind("warning", "They are slow to read; check that they belong here."),
    "conflicting-labels": Kind("warning", "Correct or exclude the wrongly labelled ones."),
    "case-collision": Kind("warning", "Rename them before copying the data to macOS or Windows."),
    "missing-class": Kind("warning", "Splits withhold them. Give them a class."),
    "missing-group": Kind("warning", "Each counts as a group of its own. Give them their ids."),
    "unknown-group-row": Kind("warning", "Check these rows for typing errors."),
    "ignored-image": Kind("warning", "If they are samples, widen the source to include them."),
    "incomplete-dataset": Kind("warning", "Results say `complete: false`, and do not compare."),
}
LEAKS = [code for code, kind in CODES.items() if kind.weight == "leak"]


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    count: int
    samples: list[str]
    message: str
    advice: str
    folds: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, code: str, message: str, samples: Iterable[str] = ()) -> Finding:
        kind, ids = CODES[code], sorted(set(samples))
        severity: Severity = "warning" if kind.weight == "warning" else "error"
        return cls(code, severity, len(ids) or 1, ids, message, kind.advice)

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def __str__(self) -> str:
        where = f" (fold {format_list(self.folds, 3)})" if self.folds else ""
        examples = f": {format_list(self.samples, 3)}" if self.samples else ""
        return f"{self.severity} [{self.code}] {self.message}{where}{examples}. {self.advice}"
