"""What a check reports, and the catalogue of every finding's code, meaning and advice."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from foldproof.utils.text import format_list

# "allowed" is for a leak that `split.allow` names, and "question" for what could hide a leak.
Severity = Literal["error", "allowed", "question", "warning"]
Verdict = Literal["leaks", "undecided", "clear", "no-split"]
# A larger set of copies is reported as `large-group`.
MAX_COPIES = 30
# A set of that size is a `long-chain` if overlaps and views join more than this share into it.
MAX_CHAIN_SHARE = 0.2


class Problem(NamedTuple):
    """The result of one check on one fold. `check_folds` merges these into findings."""

    # A key of `CODES`.
    code: str
    # What follows the count of samples in the message, or the whole message if `ids` is None.
    description: str
    # The samples concerned. If empty, the check passed. None is for a fault of the whole fold.
    ids: Collection[str] | None = None


@dataclass(frozen=True)
class Finding:
    """A problem as users see it. The field names are the keys in findings.json."""

    code: str
    severity: Severity
    count: int
    samples: list[str]
    message: str
    advice: str
    folds: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, code: str, message: str, samples: Iterable[str] = (), advice: str = "") -> Finding:
        """Build a finding, with the severity and by default the advice that `CODES` gives it."""
        kind = CODES[code]
        ids = sorted(set(samples))
        severity: Severity = (
            "error" if kind.weight == "leak" or kind.weight == "fault" else kind.weight
        )
        return cls(code, severity, len(ids) or 1, ids, message, advice or kind.advice)

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def __str__(self) -> str:
        where = f" (fold {format_list(self.folds, 3)})" if self.folds else ""
        examples = f": {format_list(self.samples, 3)}" if self.samples else ""
        # The answers to a question stand on lines of their own, ready to paste.
        advice = (
            f"\n{self.advice}".replace("\n", "\n    ")
            if self.severity == "question"
            else f" {self.advice}"
        )
        return f"{self.severity} [{self.code}] {self.message}{where}{examples}.{advice}"


class FindingKind(NamedTuple):
    """The catalogue's entry for one code."""

    # A leak fails unless `split.allow` names it, a fault always fails, and a warning never does.
    # A question leaves the verdict undecided.
    weight: Literal["leak", "fault", "question", "warning"]
    # What was found, for the manual's reference.
    meaning: str
    # What to do about it. This text is stored in users' findings.json and dataset cards.
    advice: str


SPLIT_AGAIN = "Split again along the `group` column of samples.csv."
_REJECT_PAIR = "A false pair can be marked `different` in pairs.csv."
_RESTORE = "Restore the split from git, or set the next `split.version`."

CODES = {
    "id-overlap": FindingKind(
        weight="leak",
        meaning="One sample is listed in two parts.",
        advice="List each sample in one part only.",
    ),
    "copy-across-parts": FindingKind(
        weight="leak",
        meaning="A sample has an exact copy in another part.",
        advice=f"Keep copies in one part. {SPLIT_AGAIN}",
    ),
    "near-copy-across-parts": FindingKind(
        weight="leak",
        meaning="A sample has an edited copy, such as a resized or cropped one, in another part.",
        advice=f"Keep edited copies in one part. {SPLIT_AGAIN} {_REJECT_PAIR}",
    ),
    "overlap-across-parts": FindingKind(
        weight="leak",
        meaning="A sample shares pixels or sound with one in another part, as tiles may.",
        advice="Split by the picture or recording that they were cut from. "
        f"{SPLIT_AGAIN} {_REJECT_PAIR}",
    ),
    "view-across-parts": FindingKind(
        weight="leak",
        meaning="Pictures of one object or scene, such as a lesion taken twice, lie in two parts.",
        advice=f"Keep all pictures of one object in one part. {SPLIT_AGAIN} {_REJECT_PAIR}",
    ),
    "sequence-across-parts": FindingKind(
        weight="leak",
        meaning="A discovered run of consecutive frames or slices lies in two parts.",
        advice=f"Split by video, not by frame. {SPLIT_AGAIN}",
    ),
    "group-across-parts": FindingKind(
        weight="leak",
        meaning="A group, such as one patient or video, lies in two parts.",
        advice=f"Keep each patient or video in one part. {SPLIT_AGAIN}",
    ),
    "validation-is-test": FindingKind(
        weight="leak",
        meaning="The validation part holds the whole test part, or the reverse.",
        advice="Select models on samples that are not tested on.",
    ),
    "test-is-everything": FindingKind(
        weight="leak",
        meaning="Every sample that could be trained on is also tested on.",
        advice="Test only on samples that were held out.",
    ),
    "repeated-id": FindingKind(
        weight="leak",
        meaning="A sample is listed more than once in one part.",
        advice="List each sample once, or it counts several times.",
    ),
    "episode-shares-group": FindingKind(
        weight="leak",
        meaning="Two images of one few-shot episode come from one group.",
        advice="Draw each image of an episode from another group.",
    ),
    "repeated-support": FindingKind(
        weight="leak",
        meaning="A few-shot episode has the same support image twice.",
        advice="Draw distinct supports, or the episode has fewer shots.",
    ),
    "test-class-in-training": FindingKind(
        weight="fault",
        meaning="A few-shot test class is also a base class, or shows in a training or validation "
        "sample.",
        advice=_RESTORE,
    ),
    "class-without-episodes": FindingKind(
        weight="fault",
        meaning="A few-shot test class is in no test episode.",
        advice="Raise `split.episodes`, in the next version.",
    ),
    "unfit-support": FindingKind(
        weight="fault",
        meaning="A support image shows less of its class than the protocol requires.",
        advice=_RESTORE,
    ),
    "ambiguous-query": FindingKind(
        weight="fault",
        meaning="A query shows several of its episode's classes, or none of them.",
        advice=_RESTORE,
    ),
    "tracklet-cut": FindingKind(
        weight="fault",
        meaning="One tracklet has frames both among the queries and in the gallery.",
        advice="Make each tracklet a query or a part of the gallery, not both.",
    ),
    "shot-count": FindingKind(
        weight="fault",
        meaning="A class in a source domain has more or fewer labelled samples than `split.shots`.",
        advice=_RESTORE,
    ),
    "step-out-of-order": FindingKind(
        weight="fault",
        meaning="A `domain-incremental` step learns from another step's domain, repeats a domain, "
        "or changes the test part.",
        advice=_RESTORE,
    ),
    "held-out-domain-leak": FindingKind(
        weight="fault",
        meaning="A held-out or external domain has samples in the wrong part, or a part that is "
        "kept for held-out domains has others.",
        advice=_RESTORE,
    ),
    "empty-part": FindingKind(
        weight="fault",
        meaning="The training or validation part has no samples.",
        advice="Give the part some samples.",
    ),
    "no-test-part": FindingKind(
        weight="fault",
        meaning="The test part has no samples.",
        advice="Hold out a part that neither training nor selection sees.",
    ),
    "missing-file": FindingKind(
        weight="fault",
        meaning="A listed name fits no sample in the data.",
        advice="Restore the files, or correct the list.",
    ),
    "ambiguous-line": FindingKind(
        weight="fault",
        meaning="A line of a list fits several files.",
        advice="Write enough of each path to name one file.",
    ),
    "unusable-sample": FindingKind(
        weight="fault",
        meaning="A part holds a broken, excluded or withheld sample, or its queries or episodes do "
        "not fit it.",
        advice=_RESTORE,
    ),
    "unaccounted-sample": FindingKind(
        weight="fault",
        meaning="A sample is neither in a part nor withheld with a reason.",
        advice=_RESTORE,
    ),
    "split-edited": FindingKind(
        weight="fault",
        meaning="The file of a frozen split no longer matches its fingerprint or its version.",
        advice="A frozen split is never edited or renamed.",
    ),
    "possible-id": FindingKind(
        weight="question",
        meaning="A column or a piece of the paths looks like an id, and has values in two parts.",
        advice="Say what it is with `--group` or `--not-group`.",
    ),
    "unknown-patient": FindingKind(
        weight="question",
        meaning="DICOM headers give no patient, or give one id to several people, so a patient "
        "may lie in two parts.",
        advice="Name the patients with `--group` or `--groups`, or accept the studies as the "
        "groups with `--not-group unknown_patient`.",
    ),
    "possible-parts": FindingKind(
        weight="question",
        meaning="No parts were recognised, but some folders, tables or a column could be parts, "
        "and samples that belong together lie in several of them.",
        advice="Name the parts, or say `--part none`.",
    ),
    "rival-splits": FindingKind(
        weight="question",
        meaning="The data states several splits, and one tests on what another trains on.",
        advice="Choose one with `--train`, `--val` and `--test`, or with `--part`.",
    ),
    "unassigned-samples": FindingKind(
        weight="question",
        meaning="Samples that are in no part belong together with some that are in one.",
        advice="Give them a part, or leave them out with `--ignore`.",
    ),
    "unread-file": FindingKind(
        weight="question",
        meaning="A table, or a file that lies in a part, cannot be read.",
        advice="Convert or mend it, or leave it out with `--ignore`.",
    ),
    "unmatched-rows": FindingKind(
        weight="question",
        meaning="Rows with ids or parts fit no sample, while some samples have no row.",
        advice="Correct the rows, or name the column of files with `--path`.",
    ),
    "undecoded-samples": FindingKind(
        weight="question",
        meaning="The samples are files that are compared only by their bytes, and have no ids.",
        advice="Declare their ids, or accept the comparison with `--set input=file`.",
    ),
    "no-validation-part": FindingKind(
        weight="warning",
        meaning="There is no validation part on which to select a model.",
        advice="Make sure that nothing is selected on the test part.",
    ),
    "omitted-class": FindingKind(
        weight="warning",
        meaning="A few-shot test class has too few images for an episode, and is not tested.",
        advice="Results name it, and do not compare with those that have it.",
    ),
    "unlisted-file": FindingKind(
        weight="warning",
        meaning="A sample is in none of the lists that give the split.",
        advice="Check that they were left out on purpose.",
    ),
    "broken-file": FindingKind(
        weight="warning",
        meaning="A file or a sample cannot be read.",
        advice="They are left out. Mend or download them again if you can.",
    ),
    "large-group": FindingKind(
        weight="warning",
        meaning=f"Over {MAX_COPIES} samples are exact or edited copies of one another.",
        advice=f"Look at links.csv or the report. {_REJECT_PAIR}",
    ),
    "long-chain": FindingKind(
        weight="warning",
        meaning=f"Overlaps or views join over {MAX_CHAIN_SHARE:.0%} of the samples, and over "
        f"{MAX_COPIES}, into one group, as the tiles of one large picture do.",
        advice="A split must keep the group whole. To divide one picture, cut it into regions "
        "first, and leave out the tiles that cross their borders.",
    ),
    "groups-contradicted": FindingKind(
        weight="warning",
        meaning="A sample looks like a copy or the next frame of one in another declared group.",
        advice="Check their group ids.",
    ),
    "rejected-pair-joined": FindingKind(
        weight="warning",
        meaning="Two samples that pairs.csv calls `different` are still joined through other "
        "copies.",
        advice="Reject the other links between them too.",
    ),
    "missing-mask": FindingKind(
        weight="warning",
        meaning="An image has no mask.",
        advice="Splits withhold them. Add their masks, if only empty ones.",
    ),
    "orphan-mask": FindingKind(
        weight="warning",
        meaning="A mask has no image.",
        advice="Check that their images were left out on purpose.",
    ),
    "broken-mask": FindingKind(
        weight="warning",
        meaning="An image's mask cannot be read.",
        advice="Splits withhold them. Download the masks again if you can.",
    ),
    "mask-size-mismatch": FindingKind(
        weight="warning",
        meaning="A mask has another size than its image.",
        advice="Splits withhold them. Export both at one size.",
    ),
    "empty-mask": FindingKind(
        weight="warning",
        meaning="A mask marks nothing but background or ignored pixels.",
        advice="They are scored as images with nothing to find.",
    ),
    "inverted-mask": FindingKind(
        weight="warning",
        meaning="A mask probably has its object and its background swapped.",
        advice="Correct them, or set the source's `mask_values: inverted`.",
    ),
    "mask-grid-mismatch": FindingKind(
        weight="warning",
        meaning="A volume's mask has another voxel spacing or position than the volume.",
        advice="Splits withhold them. Resample each mask to its image.",
    ),
    "missing-annotation": FindingKind(
        weight="warning",
        meaning="An image in a dataset with boxes has no annotation.",
        advice="Splits withhold them. Add theirs, if only empty ones.",
    ),
    "orphan-annotation": FindingKind(
        weight="warning",
        meaning="An annotation of boxes has no image.",
        advice="Check that their images were left out on purpose.",
    ),
    "no-objects": FindingKind(
        weight="warning",
        meaning="An image's annotation has no boxes.",
        advice="They are kept, and any detection in them is a false one.",
    ),
    "empty-box": FindingKind(
        weight="warning",
        meaning="A box has no width or no height.",
        advice="The boxes are left out, and their images kept.",
    ),
    "repeated-box": FindingKind(
        weight="warning",
        meaning="An image has the same box more than once.",
        advice="Each counts as one object.",
    ),
    "inverted-box": FindingKind(
        weight="warning",
        meaning="A box ends before it starts.",
        advice="Splits withhold them. Check the convention of the boxes.",
    ),
    "box-out-of-frame": FindingKind(
        weight="warning",
        meaning="A box reaches outside its image.",
        advice="Boxes are clipped, and an image with one wholly outside is withheld.",
    ),
    "box-size-mismatch": FindingKind(
        weight="warning",
        meaning="An annotation states another size than its image has.",
        advice="Splits withhold them. Were the images resized?",
    ),
    "boxes-turned": FindingKind(
        weight="warning",
        meaning="An image is turned by its EXIF orientation, and its boxes were drawn on the "
        "pixels as stored.",
        advice="Their boxes were turned with them. Look at the report.",
    ),
    "box-orientation-unknown": FindingKind(
        weight="warning",
        meaning="An image is turned by its EXIF orientation, and its boxes could lie on the stored "
        "or on the upright pixels.",
        advice="Splits withhold them. Set the source's `box_frame` to `upright` or `stored`.",
    ),
    "query-without-match": FindingKind(
        weight="warning",
        meaning="A query's person is not in the gallery on any other camera.",
        advice="They are not scored, as is usual.",
    ),
    "group-in-several-domains": FindingKind(
        weight="warning",
        meaning="One declared group has samples in several domains.",
        advice="Each stays on one side. If domains number their own, set `group_scope: domain`.",
    ),
    "tiny-image": FindingKind(
        weight="warning",
        meaning="An image is under 32 pixels on a side.",
        advice="Check that they are not icons or thumbnails.",
    ),
    "huge-image": FindingKind(
        weight="warning",
        meaning="An image has over 25 million pixels.",
        advice="They are slow to read; check that they belong here.",
    ),
    "several-pages": FindingKind(
        weight="warning",
        meaning="An image file is a stack of pages or an animation. All of it is compared, but an "
        "animation is loaded as its first frame, and a TIFF stack cannot be loaded as an image.",
        advice="For stacks, set `input: volume` on the source. Leave out a stray file with "
        "exclusions.csv.",
    ),
    "conflicting-labels": FindingKind(
        weight="warning",
        meaning="Copies of one sample have different classes.",
        advice="Correct or exclude the wrongly labelled ones.",
    ),
    "case-collision": FindingKind(
        weight="warning",
        meaning="Paths differ only in letter case, so macOS or Windows would take them for one.",
        advice="Rename them before copying the data to macOS or Windows.",
    ),
    "missing-class": FindingKind(
        weight="warning",
        meaning="A sample has no class.",
        advice="Splits withhold them. Give them a class.",
    ),
    "missing-group": FindingKind(
        weight="warning",
        meaning="A sample lacks a patient, video or other id that others from its source have.",
        advice="Each counts as a group of its own. Give them their ids.",
    ),
    "unknown-group-row": FindingKind(
        weight="warning",
        meaning="A row of groups.csv names no sample.",
        advice="Check these rows for typing errors.",
    ),
    "ignored-image": FindingKind(
        weight="warning",
        meaning="A file looks like a sample, but none of the dataset's sources matches it.",
        advice="If they are samples, widen the source to include them.",
    ),
    "incomplete-dataset": FindingKind(
        weight="warning",
        meaning="The data has fewer samples or classes than the dataset's `expect` states.",
        advice="Results say `complete: false`, and do not compare.",
    ),
}
LEAKS = [code for code, kind in CODES.items() if kind.weight == "leak"]


def decide(findings: Iterable[Finding], has_split: bool = True) -> Verdict:
    """Return the verdict on a split with these findings. An allowed leak is a leak all the same."""
    severities = {finding.severity for finding in findings}
    if "error" in severities:
        return "leaks"
    if "question" in severities:
        return "undecided"
    if "allowed" in severities:
        return "leaks"
    return "clear" if has_split else "no-split"
