"""Decide which samples are dropped or moved, so that no group lies in two parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import pandas as pd

from foldproof.audit.checks import FOLD_NAME
from foldproof.audit.fix.errors import CannotMoveError
from foldproof.audit.fix.redraw import redraw_groups
from foldproof.audit.leaked import find_leaked
from foldproof.audit.outcome import Outcome
from foldproof.data.manifest.tables import Manifest
from foldproof.data.reading.questions import ask_about_reading
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.questions import ask_about_ids
from foldproof.splits.model import Fold
from foldproof.splits.protocols.assignment import assign_groups
from foldproof.utils.errors import InputError, UndecidedError
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_count, format_list

Strategy = Literal["drop-train", "drop-test", "redraw"]
DEFAULT_SHARES = (70.0, 10.0, 20.0)
_CHANGE_COLUMNS = ["sample_id", "from", "to", "reason"]
# To correct these would be to guess which sample the user meant.
_UNFIXABLE_CODES = ("missing-file", "ambiguous-line")


@dataclass(frozen=True)
class FixPlan:
    """A corrected split, and how it differs from the given one."""

    # Each sample's new part. A dropped or unassigned sample has no entry.
    parts: dict[str, str]
    # The columns sample_id, from, to and reason. `to` is empty for a dropped sample, and `from`
    # for one that had no part.
    changes: pd.DataFrame
    strategy: Strategy
    seed: int
    shares: Sequence[float] | None = None


def plan_fix(
    outcome: Outcome,
    strategy: Strategy = "drop-train",
    seed: int = 0,
    shares: Sequence[float] | None = None,
) -> FixPlan:
    """Plan a split without leaks, or raise while a question is open.

    Data without a split is given one, with these `shares` of train, val and test.
    """
    if strategy not in get_args(Strategy):
        raise InputError(
            f"strategy: expected one of {format_list(get_args(Strategy))}, found {strategy!r}."
        )
    _require_understood(outcome, shares)
    manifest = outcome.manifest
    if outcome.fold is None:
        parts = _draw(manifest, shares or DEFAULT_SHARES, seed)
    else:
        parts = _correct(outcome, outcome.fold, strategy, seed)
    train, val, test = ([id_ for id_, own in parts.items() if own == part] for part in PARTS)
    # An id that crossed no split before may cross this one.
    _refuse_questions(ask_about_ids(manifest, {FOLD_NAME: Fold(train, val, test)}))

    # Broken files cannot leak, so they stay where they are.
    for part, ids in outcome.reading.split.parts.items():
        parts = {id_: part for id_ in ids if outcome.fold and id_ in outcome.fold.withheld} | parts
    changes = _list_changes(outcome, parts)
    return FixPlan(dict(sorted(parts.items())), changes, strategy, seed, shares)


def _require_understood(outcome: Outcome, shares: Sequence[float] | None) -> None:
    questions = outcome.questions
    if outcome.fold is None:
        further = (
            Finding.of(code, message, names, advice)
            for code, message, advice, names in ask_about_reading(
                outcome.reading, will_be_split=True
            )
        )
        questions += [question for question in further if question not in questions]
    _refuse_questions(questions)
    for finding in outcome.findings:
        if finding.severity == "error" and finding.code in _UNFIXABLE_CODES:
            raise InputError(f"{finding}\nNothing was fixed: correct or remove those names first.")
    if shares and outcome.fold:
        raise InputError(
            f"--shares: expected data without a split, found {outcome.reading.split.description}. "
            "Leave the option out, or set that split aside with --part none."
        )


def _refuse_questions(questions: Sequence[Finding]) -> None:
    if questions:
        title = (
            f"Nothing was fixed, because {format_count(len(questions), 'open question')} could "
            "hide a leak. Add the option for your answer to the same command."
        )
        raise UndecidedError("\n".join([title, *map(str, questions)]))


def _draw(manifest: Manifest, shares: Sequence[float], seed: int) -> dict[str, str]:
    """Draw a new split of whole groups, stratified by domain and class."""
    is_valid = len(shares) == len(PARTS) and all(0 <= share < float("inf") for share in shares)
    if not is_valid or not shares[0] or not any(shares[1:]):
        raise InputError(
            f"--shares: expected three numbers such as 70 10 20, of which only val's or test's may "
            f"be 0, found {' '.join(f'{share:g}' for share in shares)}."
        )
    wanted = {part: share / sum(shares) for part, share in zip(PARTS, shares, strict=True) if share}
    samples = manifest.by_id[manifest.by_id.err == ""]
    _require_groups(samples.group, len(wanted))
    samples = samples.assign(unit=samples.group, class_name=_strata(manifest))
    blocks = assign_groups(samples, list(wanted.values()), str(seed), pd.Series())
    return dict(blocks.map(dict(enumerate(wanted))))


def _require_groups(groups: pd.Series, n_parts: int) -> None:
    if groups.nunique() < n_parts:
        raise InputError(
            f"Expected a group for each of {n_parts} parts, found that all the samples make "
            f"{format_count(groups.nunique(), 'group')}. Add data, or correct wrong links with "
            "--pairs and wrong ids with --not-group."
        )


def _strata(manifest: Manifest) -> pd.Series:
    """Return each sample's class, or the rarest of the classes of its objects."""
    rows = manifest.class_shares.sort_values("class_name")
    sizes = rows.groupby("class_name").sample_id.transform("size")
    rarest = rows.loc[sizes.sort_values(kind="stable").index].drop_duplicates("sample_id")
    classes = rarest.set_index("sample_id").class_name.astype(object)
    return classes.reindex(manifest.by_id.index, fill_value="")


def _correct(outcome: Outcome, fold: Fold, strategy: Strategy, seed: int) -> dict[str, str]:
    rows = [(id_, part) for part, ids in fold.parts.items() for id_ in sorted(set(ids))]
    listed = pd.DataFrame(rows, columns=["sample_id", "part"])
    listed["group"] = listed.sample_id.map(outcome.manifest.by_id.group)
    present = list(listed.part.unique())
    if len(present) < 2 or "train" not in present:
        raise InputError(
            "Expected samples for training and for testing or validation, found "
            f"{f'only {format_list(present)}' if present else 'none'}. Name the parts with "
            "--train and --test, or have a new split drawn with --part none."
        )
    if strategy == "redraw":
        listed["class_name"] = listed.sample_id.map(_strata(outcome.manifest))
        has_labels = (listed.class_name != "").groupby(listed.part).any()
        if has_labels.any() and not has_labels.all():
            raise CannotMoveError(f"the {has_labels.idxmin()} part has no labels")
        _require_groups(listed.group, len(present))
        part_by_group = redraw_groups(listed, seed)
        return dict(zip(listed.sample_id, listed.group.map(part_by_group), strict=True))

    # The rows are in the order of PARTS, so a group stays in the first or the last of its parts.
    owners = listed.groupby("group").part.transform("last" if strategy == "drop-train" else "first")
    kept = listed[listed.part == owners]
    if emptied := [part for part in present if part not in set(kept.part)]:
        advice = "Try --strategy redraw."
        groups = listed.drop_duplicates("sample_id").group
        if 2 * (largest := groups.value_counts().max()) > len(groups):
            advice += (
                f" One group holds {largest:,} of the {len(groups):,} samples, so first check its "
                "links in the audit's review.html, and correct them with --pairs or --not-group."
            )
        raise InputError(
            f"--strategy {strategy} would leave the {emptied[0]} part empty, because each of its "
            f"samples belongs with one in another part. {advice}"
        )
    return dict(zip(kept.sample_id, kept.part, strict=True))


def _list_changes(outcome: Outcome, parts: Mapping[str, str]) -> pd.DataFrame:
    given = outcome.reading.split.parts
    if outcome.fold is None:
        rows = [(id_, "", part, "a new split") for id_, part in sorted(parts.items())]
        return pd.DataFrame(rows, columns=_CHANGE_COLUMNS)

    stayed = {
        part: [id_ for id_ in ids if parts.get(id_) == part] for part, ids in given.items() if ids
    }
    rows = []
    for part in stayed:
        ids = pd.Index(given[part])
        rows += [
            (id_, part, part, "listed more than once")
            for id_ in ids[ids.duplicated()].unique()
            if parts.get(id_) == part
        ]
        left = [id_ for id_ in ids.unique() if parts.get(id_) != part]
        if not left:
            continue
        others = [id_ for other, own in stayed.items() if other != part for id_ in own]
        leaks = find_leaked(outcome.manifest, Fold(others, [], left), outcome.reading.group_name)
        reasons = leaks.cause.where(leaks.mate == leaks.index, leaks.cause + ": " + leaks.mate)
        rows += [
            (id_, part, parts.get(id_, ""), reasons.get(id_, "to keep sizes and classes"))
            for id_ in left
        ]
    return pd.DataFrame(sorted(rows), columns=_CHANGE_COLUMNS)
