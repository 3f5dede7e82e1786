"""The ways in which a split can fail. Add a new check to `_CHECKS`, and its code to `CODES`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from foldproof.data.manifest.groups import declared_columns, id_columns
from foldproof.data.manifest.tables import Manifest
from foldproof.links.groups import connected_sets
from foldproof.splits.checks.episodes import check_episodes
from foldproof.splits.checks.findings import Finding, Problem
from foldproof.splits.checks.roles import check_queries, check_shots, check_steps, lies_in
from foldproof.splits.model import EXTERNAL, IN_NO_LIST, UNSEEN, Fold
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_count


@dataclass(frozen=True)
class _View:
    manifest: Manifest
    fold: Fold
    samples: pd.DataFrame
    # From `_numbered`.
    placed: pd.DataFrame
    folds: Mapping[str, Fold]


def check_folds(
    manifest: Manifest, folds: Mapping[str, Fold], allow: Collection[str] = ()
) -> list[Finding]:
    """One finding for each kind of problem, over all folds."""
    affected: dict[tuple[str, str], set[str]] = defaultdict(set)
    in_folds: dict[tuple[str, str], list[str]] = defaultdict(list)
    samples = with_connected_sets(manifest)
    numbered = _numbered(samples)
    for name, fold in folds.items():
        view = _View(manifest, fold, samples, place(numbered, fold), folds)
        for code, problem, ids in (found for check in _CHECKS for found in check(view)):
            if ids is None or len(ids):
                affected[code, problem].update(() if ids is None else ids)
                in_folds[code, problem].append(name)
    findings = []
    for (code, problem), ids in affected.items():
        finding = Finding.of(
            code, f"{format_count(len(ids), 'sample')} {problem}" if ids else problem, ids
        )
        severity = "allowed" if code in allow else finding.severity
        findings.append(replace(finding, severity=severity, folds=in_folds[code, problem]))
    return findings


def not_checked(manifest: Manifest) -> list[str]:
    """What a clean verdict does not cover."""
    searched, samples = manifest.info.searched, manifest.members
    lacking = (samples[declared_columns(samples)] == "").all(axis=1)
    which = "" if lacking.all() else f" for {format_count(int(lacking.sum()), 'sample')}"
    gaps = {
        "the search for edited copies is off": not searched.get("near", True),
        "the search for runs of frames is off": not searched.get("sequences", True),
        f"no patient or video ids declared{which}": lacking.any(),
    }
    return [*manifest.modality.gaps, *(gap for gap, applies in gaps.items() if applies)]


def with_connected_sets(manifest: Manifest) -> pd.DataFrame:
    """The samples, with the `original` and the `picture` that each is an exact and an edited
    copy of, and any `run` that it belongs to.
    """
    samples, links = manifest.by_id, manifest.links
    in_run = links.kind == "sequence"
    # A copy of a frame belongs to that frame's run.
    linked = pd.Series(connected_sets(samples.index, links), samples.index)
    return samples.assign(
        original=connected_sets(samples.index, links[links.kind == "exact"]),
        picture=connected_sets(samples.index, links[~in_run]),
        run=linked.where(linked.isin(linked[links.a[in_run]]), ""),
    )


def _numbered(samples: pd.DataFrame) -> pd.DataFrame:
    """What the checks compare, as numbers, with -1 for an empty value."""
    keys = [
        "sha",
        "original",
        "picture",
        "run",
        "group",
        "declared_group",
        *id_columns(samples),
    ]
    numbers = {key: np.where(samples[key] == "", -1, pd.factorize(samples[key])[0]) for key in keys}
    numbered = samples[["sample_id", "class_id"]].assign(
        number=range(len(samples)),
        domain_id=samples.domain_id.astype("category"),
        is_usable=samples.unusable == "",
        **numbers,
    )
    # Lists of ids are then looked up without being converted.
    return numbered.set_axis(samples.index.astype(object))


def place(samples: pd.DataFrame, fold: Fold) -> pd.DataFrame:
    """A row for each known sample and each part that it is in."""
    found = [samples.index.get_indexer(pd.Index(ids, object)) for ids in fold.parts.values()]
    rows = [np.flatnonzero(np.bincount(each[each >= 0])) for each in found]
    parts = pd.Categorical.from_codes(np.repeat(range(len(rows)), list(map(len, rows))), fold.parts)
    return samples.iloc[np.concatenate(rows)].reset_index(drop=True).assign(part=parts)


def _parts_are_distinct(view: _View) -> Iterator[Problem]:
    fold, placed = view.fold, view.placed
    for part, ids in fold.parts.items():
        if not ids and part in fold.needed_parts:
            code = "no-test-part" if part == "test" else "empty-part"
            yield code, f"the {part} part is empty", None
        if len(ids) > (placed.part == part).sum():
            listed = pd.Index(ids)
            yield "repeated-id", f"listed more than once in {part}", listed[listed.duplicated()]
    yield "id-overlap", "in two parts", placed.sample_id[placed.number.duplicated()]
    val, test = set(fold.val), set(fold.test)
    if val <= test or test <= val:
        yield "validation-is-test", "used both for validation and for testing", val & test
    usable = () if fold.train else view.samples.index[view.samples.unusable == ""]
    if all(id_ in test for id_ in (chain(fold.train, val) if fold.train else usable)):
        yield "test-is-everything", "tested on, with nothing kept apart for training", test


def _groups_are_whole(view: _View) -> Iterator[Problem]:
    placed = view.placed
    # Hashes, links and declared ids are compared directly, in case the manifest's groups are wrong.
    copies = _crossing(placed, "sha") | _crossing(placed, "original")
    near, frames = _crossing(placed, "picture", differing_in="original"), _crossing(placed, "run")
    declared = _crossing(placed, "declared_group")
    for kind in id_columns(placed):
        declared |= _crossing(placed, kind)
    explained = placed.group.isin(placed.group[copies | near | frames | declared])
    chained = _crossing(placed, "group") & ~explained
    ids = placed.sample_id
    yield "copy-across-parts", "with an exact copy in another part", ids[copies]
    yield "near-copy-across-parts", "with an edited copy in another part", ids[near]
    yield "sequence-across-parts", "from a run of frames that reaches another part", ids[frames]
    yield "group-across-parts", "sharing a group with another part", ids[declared | chained]


def _crossing(placed: pd.DataFrame, key: str, differing_in: str = "number") -> pd.Series:
    """The rows that share `key` with a row of another part, and differ from it as stated."""
    values, parts = placed[key].to_numpy() + 1, placed.part.cat.codes.to_numpy()
    is_in = np.zeros((values.max(initial=0) + 1, len(PARTS)), bool)
    is_in[values, parts] = True
    shared = placed[(values > 0) & (is_in.sum(axis=1) > 1)[values]]

    def alike_in(*columns: str) -> pd.Series:
        return shared.groupby([key, *columns], observed=True)[key].transform("size")

    others = alike_in() - alike_in("part") - alike_in(differing_in) + alike_in("part", differing_in)
    return (others > 0).reindex(placed.index, fill_value=False)


def _held_out_domains_stay_out(view: _View) -> Iterator[Problem]:
    placed = view.placed
    for part, domains in view.fold.held_out.items():
        inside = lies_in(placed, domains)
        # External domains share the test part with the others' held-out samples.
        wrong = (
            inside & (placed.part != "test")
            if part in (EXTERNAL, UNSEEN)
            else inside != (placed.part == part)
        )
        stray = placed.sample_id[wrong]
        yield "held-out-domain-leak", f"on the wrong side of the {part} domains", stray


def _every_sample_is_accounted_for(view: _View) -> Iterator[Problem]:
    fold, placed, ids = view.fold, view.placed, view.samples.index
    withheld = [id_ for id_, reason in fold.withheld.items() if reason]
    rows = ids.get_indexer(withheld)
    is_used, is_withheld = np.zeros((2, len(ids)), bool)
    is_used[placed.number], is_withheld[rows[rows >= 0]] = True, True
    named = [*chain(*fold.parts.values()), *withheld]
    if len(named) > len(placed) + is_withheld.sum():
        yield "missing-file", "listed, but not in the data", set(named).difference(ids)
    broken = placed.sample_id[~placed.is_usable]
    yield "unusable-sample", "in a part, though broken or excluded", broken
    yield "unusable-sample", "in a part, though withheld", ids[is_used & is_withheld]
    yield "unaccounted-sample", "neither in a part nor withheld", ids[~is_used & ~is_withheld]
    unlisted = [id_ for id_, reason in view.fold.withheld.items() if reason == IN_NO_LIST]
    yield "unlisted-file", IN_NO_LIST, unlisted


_CHECKS: list[Callable[[_View], Iterator[Problem]]] = [
    _parts_are_distinct,
    _groups_are_whole,
    _held_out_domains_stay_out,
    _every_sample_is_accounted_for,
    lambda view: check_episodes(view.manifest, view.fold),
    lambda view: check_queries(view.samples, view.fold),
    lambda view: check_shots(view.placed, view.fold),
    lambda view: check_steps(view.placed, view.fold, view.folds),
]
