"""Print an audit: how the data was read, the answer, the findings, and what to run next."""

import shlex
from pathlib import Path

from foldproof.audit.outcome import Outcome
from foldproof.data.reading.reader import Reading
from foldproof.data.reading.roles import list_roles
from foldproof.reports.summary import describe_links, summarise_roles


def print_reading(reading: Reading) -> None:
    """Print the reading before the search starts, so that a wrong guess is seen at once."""
    lines = [f"  {title}: {text}" for title, text in summarise_roles(list_roles(reading)).items()]
    print("Read as", *lines, "", sep="\n", flush=True)


def print_outcome(outcome: Outcome) -> None:
    if answer := outcome.answer():
        print("\n  ".join(answer), end="\n\n")
    if outcome.price:
        print(*outcome.price.describe(), "", sep="\n")
    print(*describe_links(outcome.manifest), *outcome.findings, sep="\n")


def list_next_steps(outcome: Outcome, path: Path) -> dict[str, str]:
    """Return the commands to run next, by what each does, once no question is open."""
    if outcome.questions:
        return {}
    data = shlex.join([str(path), *outcome.reading.options.as_arguments()])
    if outcome.verdict == "clear":
        add = f"foldproof add NAME --project study --freeze --from {data}"
        return {"To freeze it in a project": add}
    fix = f"foldproof fix {data} --out {shlex.quote(f'{Path(outcome.name).stem}-fixed')}"
    if outcome.verdict == "no-split":
        return {"To draw a split without leaks": fix}
    if outcome.leaked.empty:
        return {}
    steps = {"To write a corrected split": fix}
    if outcome.price or outcome.scored_leaks.empty:
        return steps
    return {
        "To see what the leak added to your score": f"foldproof audit {data} --predictions FILE"
    } | steps
