"""Write a planned fix, audit what was written, and keep it only if that audit is clear."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from foldproof.audit.fix.dataset import FixedDataset, arrange_dataset, how_to_read, write_dataset
from foldproof.audit.fix.destination import (
    CHANGES_FILE,
    check_destination,
    mark_as_fix,
)
from foldproof.audit.fix.identity import match_ids, write_own_tables
from foldproof.audit.fix.moves import Moves, stored_id, stored_parts
from foldproof.audit.fix.plan import FixPlan, plan_fix
from foldproof.audit.fix.result import FixResult
from foldproof.audit.outcome import Outcome
from foldproof.audit.run import run_audit
from foldproof.data.fields.judge import COUNTER
from foldproof.data.layouts.roles import FIELD
from foldproof.data.reading.location import absolute, locate
from foldproof.data.reading.reader import Reading, read_dataset
from foldproof.links.groups import connected_sets
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import CheckError, UndecidedError
from foldproof.utils.files import replacing_folder
from foldproof.utils.parallel import status
from foldproof.utils.text import format_count, format_list

MAX_ROUNDS = 5


class _StillLeaksError(Exception):
    """The audit of the output found links that the audit of the original did not."""

    def __init__(self, audited: Outcome, new_ids: Mapping[str, str]) -> None:
        self.audited = audited
        self.new_ids = new_ids


def write_fix(outcome: Outcome, plan: FixPlan, out: Path) -> FixResult:
    """Write the fixed dataset to `out`, or raise and leave `out` as it was.

    The searches adapt to the data, so the audit of the output may find further links. Their
    groups are then joined, and the fix is planned and written again.
    """
    reading = outcome.reading
    check_destination(out, reading.location, reading.options)
    for n_rounds in range(1, MAX_ROUNDS + 1):
        try:
            with (
                status("Writing the fixed split, and auditing it"),
                replacing_folder(out) as staging,
            ):
                return replace(_write_and_audit(outcome, plan, staging, out), n_rounds=n_rounds)
        except _StillLeaksError as error:
            audited = error.audited
            outcome = _with_further_links(outcome, audited, error.new_ids)
        earlier, plan = plan, plan_fix(outcome, plan.strategy, plan.seed, plan.shares)
        if plan.parts == earlier.parts:
            break
    title = f"Nothing was written: the fixed split still fails its audit in round {n_rounds}."
    errors = [str(finding) for finding in audited.findings if finding.severity == "error"]
    raise CheckError("\n".join([title, *errors]))


def _write_and_audit(outcome: Outcome, plan: FixPlan, staging: Path, out: Path) -> FixResult:
    reading, final = outcome.reading, absolute(out)
    moves = Moves.of(reading, plan)
    dataset = arrange_dataset(reading, moves, final)
    write_dataset(dataset, reading, moves, staging, final)

    path, options = how_to_read(dataset, reading, staging)
    location = locate(path, options)
    if reading.options.groups or reading.options.pairs:
        with TemporaryDirectory(prefix="foldproof-") as curated:
            new_ids = match_ids(dataset, reading, read_dataset(location, options, Path(curated)))
        options = write_own_tables(reading, new_ids, options, staging)
    audited = run_audit(outcome.name, location, options)
    if audited.verdict != "clear" and (
        counters := _counters_taken_for_ids(reading, audited.reading)
    ):
        options = replace(options, not_group=[*options.not_group, *counters])
        audited = run_audit(outcome.name, location, options)
    new_ids = match_ids(dataset, reading, audited.reading)
    _require_as_planned(audited.reading, moves, new_ids, plan)
    if audited.verdict == "leaks":
        raise _StillLeaksError(audited, new_ids)
    if audited.verdict != "clear":
        title = (
            "Nothing was written, because the fixed split raises a question that the original did "
            "not. Add the option for your answer to the same command."
        )
        raise UndecidedError("\n".join([title, *map(str, audited.questions)]))

    write_csv(staging / CHANGES_FILE, _with_new_paths(plan.changes, dataset))
    mark_as_fix(staging)
    path, final_options = how_to_read(dataset, reading, final)
    groups, pairs = (
        own and final / own.relative_to(staging) for own in (options.groups, options.pairs)
    )
    return FixResult(
        plan,
        out,
        path,
        replace(final_options, groups=groups, pairs=pairs, not_group=options.not_group),
        outcome,
        audited.conclusion().replace(str(absolute(staging)), str(out)),
        n_renamed=len(dataset.placement.renamed()),
        has_links=bool(dataset.placement.files) and dataset.placement.links_samples,
    )


def _counters_taken_for_ids(original: Reading, fixed: Reading) -> list[str]:
    """Return the counters, such as COCO's `id`, that look like ids now that they have gaps."""
    counters = {own.name for own in original.labels.field_roles if own.reason.startswith(COUNTER)}
    for source in original.description.sources:
        counters.update(FIELD.findall(source.get("id") or ""))
    ids = (*fixed.labels.found("group"), *fixed.labels.found("unknown"))
    return [field.name for field in ids if field.name in counters]


def _require_as_planned(
    fixed: Reading, moves: Moves, new_ids: Mapping[str, str], plan: FixPlan
) -> None:
    """Raise unless the output is read with the planned parts, since a wrong split may be clear."""
    found = stored_parts(fixed)
    wrong = [id_ for id_, part in moves.new.items() if found.get(new_ids.get(id_, "")) != {part}]
    wrong += sorted(found.keys() - {new_ids.get(id_) for id_ in moves.new})
    if wrong:
        advice = "Name the parts with --train, --val and --test"
        if moves.old and plan.strategy == "redraw":
            advice = "Use --strategy drop-train or drop-test, which move nothing"
        raise CheckError(
            f"Nothing was written, because this form of data cannot state the fixed split: "
            f"{format_count(len(wrong), 'sample')} would be read in another part than planned "
            f"({format_list(wrong, 3)}). {advice}."
        )


def _with_further_links(outcome: Outcome, audited: Outcome, new_ids: Mapping[str, str]) -> Outcome:
    """Return the first audit with the links and the groups of the second added to its own."""
    manifest, found = outcome.manifest, audited.manifest
    old_stored = {new: old for old, new in new_ids.items()}
    old_ids = {}
    for id_ in found.by_id.index:
        stored = stored_id(id_, old_stored)
        # A window's number follows the id of its recording.
        old_id = old_stored.get(stored, stored) + id_.removeprefix(stored)
        if old_id in manifest.by_id.index:
            old_ids[id_] = old_id
    links = found.links.assign(a=found.links.a.map(old_ids), b=found.links.b.map(old_ids))

    groups = (manifest.by_id.group, found.by_id.group[list(old_ids)].rename(old_ids))
    edges = pd.concat(
        pd.DataFrame({"a": own.index, "b": own.index.to_series().groupby(own).transform("first")})
        for own in groups
    )
    ids = pd.Index(manifest.samples.sample_id)
    joined = replace(
        manifest,
        samples=manifest.samples.assign(group=connected_sets(ids, edges)),
        links=pd.concat([manifest.links, links.dropna(subset=["a", "b"])], ignore_index=True),
    )
    return replace(outcome, manifest=joined)


def _with_new_paths(changes: pd.DataFrame, dataset: FixedDataset) -> pd.DataFrame:
    moved = {id_: dataset.placement.moves_of(id_).values() for id_ in changes.sample_id}
    return changes.assign(new_path=[next(iter(moved[id_]), "") for id_ in changes.sample_id])
