"""The ways in which a fold's queries, shots and steps can fail."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from foldproof.data.manifest.tables import truncate_domains
from foldproof.splits.checks.findings import Problem
from foldproof.splits.model import Fold


def lies_in(placed: pd.DataFrame, domains: Sequence[str]) -> pd.Series:
    """Whether each row is in one of `domains`, or in one below them."""
    starts = tuple(f"{name}/" for name in domains)
    return placed.domain_id.isin(
        [d for d in placed.domain_id.unique() if f"{d}/".startswith(starts)]
    )


def check_queries(samples: pd.DataFrame, fold: Fold) -> Iterator[Problem]:
    for part, ids in fold.queries.items():
        own = samples[samples.index.isin(fold.parts[part]) & (samples.class_name != "")]
        yield "unusable-sample", "asked for, but no person of its part", set(ids) - set(own.index)
        own = own.assign(is_query=own.index.isin(ids))
        tracked = own[own.tracklet != ""]
        roles = tracked.groupby(["class_id", "domain_id", "tracklet"]).is_query.transform("nunique")
        yield "tracklet-cut", "in a tracklet that is query and gallery", tracked.index[roles > 1]
        queries, cameras = own[own.is_query], own[~own.is_query].groupby("class_id").domain_id
        seen_by = cameras.agg(set).to_dict()
        lonely = [
            q.Index for q in queries.itertuples() if seen_by.get(q.class_id, set()) <= {q.domain_id}
        ]
        yield "query-without-match", "asked for, with no match on another camera", lonely


def check_shots(placed: pd.DataFrame, fold: Fold) -> Iterator[Problem]:
    if shots := fold.role.get("shots"):
        labelled = placed[placed.part != "test"]
        depth = fold.held_out["test"][0].count("/") + 1
        domain = truncate_domains(labelled.domain_id.astype(str), depth)
        sizes = labelled.groupby([domain, "class_id"]).sample_id.transform("size")
        problem = f"of a class and domain that has other than {shots} labels"
        yield "shot-count", problem, labelled.sample_id[sizes != shots]
        if not fold.val:
            yield "no-validation-part", "all the shots are trained on", None


def check_steps(placed: pd.DataFrame, fold: Fold, folds: Mapping[str, Fold]) -> Iterator[Problem]:
    """With one test part, each step's own checks cover what the earlier steps were trained on."""
    if domain := fold.role.get("domain"):
        learnt = placed[placed.part != "test"]
        strays = learnt.sample_id[~lies_in(learnt, [domain])]
        yield "step-out-of-order", "learnt in the step of another domain", strays
        steps = [each for each in folds.values() if each.role.get("domain") == domain]
        before = folds.get(fold.role["after"] or "", fold)
        if len(steps) > 1 or before.test != fold.test:
            yield "step-out-of-order", "a domain comes twice, or the test part changes", None
