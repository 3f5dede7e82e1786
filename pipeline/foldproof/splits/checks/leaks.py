"""Check folds for leaks and other faults. Add a check to `_CHECKS`, and its code to `CODES`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from foldproof.data.manifest.groups import (
    RECOGNISED_PREFIX,
    columns_with,
    declared_id_columns,
    id_columns,
)
from foldproof.data.manifest.tables import Manifest
from foldproof.splits.checks.episodes import check_episodes
from foldproof.splits.checks.findings import Finding, Problem
from foldproof.splits.checks.roles import check_queries, check_shots, check_steps
from foldproof.splits.checks.tables import is_in_domains, place_samples, with_connected_sets
from foldproof.splits.model import EXTERNAL, IN_NO_LIST, UNSEEN, Fold
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_count

# The columns whose values must not be shared between parts, besides the dataset's id columns.
_GROUPING_COLUMNS = (
    "sha",
    "exact_set",
    "copy_set",
    "overlap_set",
    "view_set",
    "run",
    "group",
    "declared_group",
)


@dataclass(frozen=True)
class _FoldContext:
    """All that a check needs to know about one fold."""

    manifest: Manifest
    fold: Fold
    # Every sample of the dataset, from `with_connected_sets`.
    samples: pd.DataFrame
    # A row from `_encode_samples` for each sample of the fold, with the `part` that it is in.
    placed: pd.DataFrame
    all_folds: Mapping[str, Fold]


def check_folds(
    manifest: Manifest, folds: Mapping[str, Fold], allow: Collection[str] = ()
) -> list[Finding]:
    """Run every check on every fold, and return one finding for each kind of problem.

    A finding whose code is in `allow` gets the severity "allowed".
    """
    affected_ids: dict[tuple[str, str], set[str]] = defaultdict(set)
    affected_folds: dict[tuple[str, str], list[str]] = defaultdict(list)
    samples = with_connected_sets(manifest)
    encoded = _encode_samples(samples)
    for name, fold in folds.items():
        context = _FoldContext(manifest, fold, samples, place_samples(encoded, fold), folds)
        for code, description, ids in chain.from_iterable(check(context) for check in _CHECKS):
            if ids is None or len(ids):
                affected_ids[code, description].update(() if ids is None else ids)
                affected_folds[code, description].append(name)

    findings = []
    for (code, description), ids in affected_ids.items():
        message = f"{format_count(len(ids), 'sample')} {description}" if ids else description
        finding = Finding.of(code, message, ids)
        severity = "allowed" if code in allow else finding.severity
        fold_names = affected_folds[code, description]
        findings.append(replace(finding, severity=severity, folds=fold_names))
    return findings


def not_checked(manifest: Manifest) -> list[str]:
    """Return the blind spots of the checks: what a verdict of "no leaks" does not cover."""
    gaps = list(manifest.modality.gaps)
    if not manifest.info.searched.get("near", True):
        gaps.append("the search for edited copies is off")
    if not manifest.info.searched.get("sequences", True):
        gaps.append("the search for runs of frames is off")
    samples = manifest.members
    columns = [*declared_id_columns(samples), *columns_with(RECOGNISED_PREFIX, samples)]
    lacks_ids = (samples[columns] == "").all(axis=1)
    if lacks_ids.any():
        which = "" if lacks_ids.all() else f" for {format_count(int(lacks_ids.sum()), 'sample')}"
        gaps.append(f"no patient or video ids declared{which}")
    return gaps


def _encode_samples(samples: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that the checks compare, as integer codes, with -1 for an empty value.

    The column `row` is each sample's position in `samples`.
    """
    codes = {
        column: np.where(samples[column] == "", -1, pd.factorize(samples[column])[0])
        for column in (*_GROUPING_COLUMNS, *id_columns(samples))
    }
    encoded = samples[["sample_id", "class_id"]].assign(
        row=range(len(samples)),
        domain_id=samples.domain_id.astype("category"),
        is_usable=samples.unusable == "",
        **codes,
    )
    # With an index of objects, lists of ids are looked up without being converted.
    return encoded.set_axis(samples.index.astype(object))


def _parts_are_distinct(context: _FoldContext) -> Iterator[Problem]:
    """Check that no part is empty, and that no id is listed twice."""
    fold = context.fold
    placed = context.placed
    for part, ids in fold.parts.items():
        if not ids and part in fold.required_parts:
            code = "no-test-part" if part == "test" else "empty-part"
            yield Problem(code, f"the {part} part is empty")
        # Counting is cheaper than searching, and shows whether there can be repeats.
        if len(ids) > (placed.part == part).sum():
            listed = pd.Index(ids)
            repeated = listed[listed.duplicated()]
            yield Problem("repeated-id", f"listed more than once in {part}", repeated)
    yield Problem("id-overlap", "in two parts", placed.sample_id[placed.row.duplicated()])

    val = set(fold.val)
    test = set(fold.test)
    if val <= test or test <= val:
        yield Problem("validation-is-test", "used both for validation and for testing", val & test)
    # Without a training list, any usable sample outside the test part may have been trained on.
    samples = context.samples
    trainable = chain(fold.train, val) if fold.train else samples.index[samples.unusable == ""]
    if all(id_ in test for id_ in trainable):
        yield Problem("test-is-everything", "tested on, with nothing kept apart for training", test)


def _groups_are_whole(context: _FoldContext) -> Iterator[Problem]:
    """Check that no set of linked samples, and no declared group, lies in two parts."""
    placed = context.placed
    # Hashes, links and declared ids are compared directly, in case the manifest's groups are wrong.
    exact = _crosses_parts(placed, "sha") | _crosses_parts(placed, "exact_set")
    near = _crosses_parts(placed, "copy_set", differing_in="exact_set")
    overlaps = _crosses_parts(placed, "overlap_set", differing_in="copy_set")
    views = _crosses_parts(placed, "view_set", differing_in="overlap_set")
    frames = _crosses_parts(placed, "run")
    declared = _crosses_parts(placed, "declared_group")
    for column in id_columns(placed):
        declared |= _crosses_parts(placed, column)
    # A group can also cross by a chain of links of several kinds, through withheld samples.
    is_explained = placed.group.isin(
        placed.group[exact | near | overlaps | views | frames | declared]
    )
    chained = _crosses_parts(placed, "group") & ~is_explained

    ids = placed.sample_id
    yield Problem("copy-across-parts", "with an exact copy in another part", ids[exact])
    yield Problem("near-copy-across-parts", "with an edited copy in another part", ids[near])
    yield Problem("overlap-across-parts", "overlapping a sample in another part", ids[overlaps])
    yield Problem("view-across-parts", "showing the same object as another part", ids[views])
    yield Problem(
        "sequence-across-parts", "from a run of frames that reaches another part", ids[frames]
    )
    yield Problem(
        "group-across-parts", "sharing a group with another part", ids[declared | chained]
    )


def _crosses_parts(placed: pd.DataFrame, column: str, differing_in: str = "row") -> pd.Series:
    """Return whether each row shares its value in `column` with a row of another part.

    That other row must have another value in `differing_in`: by default, be another sample.
    """
    # The shift makes 0 the empty value, so that values can index an array.
    values = placed[column].to_numpy() + 1
    occurs_in_part = np.zeros((values.max(initial=0) + 1, len(PARTS)), bool)
    occurs_in_part[values, placed.part.cat.codes.to_numpy()] = True
    is_in_several_parts = occurs_in_part.sum(axis=1) > 1
    shared = placed[(values > 0) & is_in_several_parts[values]]
    if shared.empty:
        return pd.Series(False, placed.index)

    def count_equal(*other_columns: str) -> pd.Series:
        return shared.groupby([column, *other_columns], observed=True)[column].transform("size")

    # By inclusion and exclusion, the rows with this value that differ in both other columns.
    partners = (
        count_equal()
        - count_equal("part")
        - count_equal(differing_in)
        + count_equal("part", differing_in)
    )
    return (partners > 0).reindex(placed.index, fill_value=False)


def _held_out_domains_stay_out(context: _FoldContext) -> Iterator[Problem]:
    """Check that each held-out domain is only in the part that it was held out for."""
    placed = context.placed
    for part, domains in context.fold.held_out.items():
        is_held_out = is_in_domains(placed, domains)
        if part in (EXTERNAL, UNSEEN):
            # These share the test part with samples of the other domains.
            is_misplaced = is_held_out & (placed.part != "test")
        else:
            is_misplaced = is_held_out != (placed.part == part)
        yield Problem(
            "held-out-domain-leak",
            f"on the wrong side of the {part} domains",
            placed.sample_id[is_misplaced],
        )


def _every_sample_is_accounted_for(context: _FoldContext) -> Iterator[Problem]:
    """Check that each listed id exists, and each sample is in a part or withheld for a reason."""
    fold = context.fold
    placed = context.placed
    ids = context.samples.index
    withheld = [id_ for id_, reason in fold.withheld.items() if reason]
    withheld_rows = ids.get_indexer(withheld)
    is_withheld = np.zeros(len(ids), bool)
    is_withheld[withheld_rows[withheld_rows >= 0]] = True
    is_used = np.zeros(len(ids), bool)
    is_used[placed.row] = True

    # Counting is cheaper than searching, and shows whether there can be unknown ids.
    id_lists = [*fold.parts.values(), withheld]
    if sum(map(len, id_lists)) > len(placed) + is_withheld.sum():
        unknown = set(chain.from_iterable(id_lists)).difference(ids)
        yield Problem("missing-file", "listed, but not in the data", unknown)
    unusable = placed.sample_id[~placed.is_usable]
    yield Problem("unusable-sample", "in a part, though broken or excluded", unusable)
    yield Problem("unusable-sample", "in a part, though withheld", ids[is_used & is_withheld])
    unaccounted = ids[~is_used & ~is_withheld]
    yield Problem("unaccounted-sample", "neither in a part nor withheld", unaccounted)
    unlisted = [id_ for id_, reason in fold.withheld.items() if reason == IN_NO_LIST]
    yield Problem("unlisted-file", IN_NO_LIST, unlisted)


_CHECKS: list[Callable[[_FoldContext], Iterator[Problem]]] = [
    _parts_are_distinct,
    _groups_are_whole,
    _held_out_domains_stay_out,
    _every_sample_is_accounted_for,
    lambda context: check_episodes(context.manifest, context.fold),
    lambda context: check_queries(context.samples, context.fold),
    lambda context: check_shots(context.placed, context.fold),
    lambda context: check_steps(context.placed, context.fold, context.all_folds),
]
