"""Comparisons as text, or as a table and a paragraph for a paper."""

import re
from collections.abc import Callable, Sequence

from foldproof.project.history.compare import Comparison
from foldproof.project.history.differences import leaks, part_of, same_protocol
from foldproof.project.history.stored import Result
from foldproof.utils.text import escape_markdown, format_count

_MOST_FOLDS = 8
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
}


def as_text(comparisons: Sequence[Comparison]) -> str:
    lines = []
    for each in comparisons:
        title = f"From {each.first.label} to {each.second.label}"
        lines.append(f"{title}:" if each.differences else f"{title}, no setting or sample differs.")
        lines += [f"  - {difference}" for difference in each.differences]
    rows = _table(comparisons)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines += [
        "",
        *("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows),
        "",
    ]
    return "\n".join([*lines, *_verdicts(comparisons)])


def as_markdown(comparisons: Sequence[Comparison]) -> str:
    header, *rows = ([escape_markdown(cell) for cell in row] for row in _table(comparisons))
    rule = ["---", *["---:"] * (len(header) - 1)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return f"{table}\n\n{escape_markdown(_paragraph(comparisons))}"


def as_latex(comparisons: Sequence[Comparison]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"(?<!\S)-(?=\d)", "$-$", "".join(_LATEX.get(sign, sign) for sign in text))

    table = _table(comparisons)
    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in table)
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            rf"\caption{{{escaped(_paragraph(comparisons))}}}",
            r"\end{table}",
        ]
    )


FORMATS: dict[str, Callable[[Sequence[Comparison]], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
}


def _table(comparisons: Sequence[Comparison]) -> list[list[str]]:
    first = comparisons[0].first
    metric, alike = first.task.metric, all(same_protocol(first, c.second) for c in comparisons)
    folds = list(first.metrics["folds"]) if alike else []
    folds = folds if 1 < len(folds) <= _MOST_FOLDS else []
    shots = list(first.metrics.get("shots", {}))[1:] if alike else []
    rows = [["Result", *folds, metric, "95% interval", *(f"{n}-shot" for n in shots)]]
    rows[0] += ["Paired difference"] if alike else ["Split", "Training samples"]
    for result, change in [(first, None), *((each.second, each.change) for each in comparisons)]:
        metrics, headline = result.metrics, result.metrics["headline"]
        unverified = metrics.get("result", {}).get("status") == "unverified"
        limits = [headline["ci_low"], headline["ci_high"]]
        rows.append(
            [
                result.label + " (unverified)" * unverified,
                *(_figure(metrics["folds"][fold].get(metric)) for fold in folds),
                _figure(headline["value"]),
                "" if None in limits else " to ".join(map(_figure, limits)),
                *(_figure(metrics["shots"][number][metric]) for number in shots),
            ]
        )
        if alike:
            rows[-1].append(str(change or "").replace("95% interval ", ""))
        else:
            size = metrics["split"]["samples_per_fold"]["train"]
            rows[-1] += [result.split.version + " (leaks)" * bool(leaks(result)), f"{size:,}"]
    return rows


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def _verdicts(comparisons: Sequence[Comparison]) -> list[str]:
    named = len(comparisons) > 1
    return [f"{each.second.label}: " * named + " ".join(each.verdict) for each in comparisons]


def _paragraph(comparisons: Sequence[Comparison]) -> str:
    results = [comparisons[0].first, *(each.second for each in comparisons)]
    protocols: dict[str, list[str]] = {}
    for result in results:
        protocols.setdefault(_protocol(result), []).append(result.label)
    stated = [f"{', '.join(labels)}: {protocol}" for protocol, labels in protocols.items()]
    baselines = {
        f"The baseline is a {own['model']}"
        + (f" on {own['backbone']} at {own['size']} pixels." if "backbone" in own else " model.")
        for own in (result.provenance.get("baseline") for result in results)
        if own
    }
    across = [c for c in comparisons if not same_protocol(c.first, c.second)]
    method = "Intervals are from a bootstrap over groups, and cover test sampling only."
    return " ".join([*stated, *sorted(baselines), method, *_verdicts(across)])


def _protocol(result: Result) -> str:
    split, about = result.split, result.metrics["split"]
    sizes = about["samples_per_fold"]
    hidden = ("protocol", "lists", "folds")
    choices = {
        **split.parameters,
        **result.metrics["scoring"],
        "annotations": about.get("annotations"),
    }
    stated = ", ".join(
        f"{key.replace('_', ' ')}: {value}"
        for key, value in choices.items()
        if key not in (*hidden, "fingerprint") and value not in (None, [])
    )
    leaking = (
        f"It leaks ({', '.join(sorted(leaks(result)))})."
        if leaks(result)
        else "No leak was found in it."
    )
    omitted = about.get("episodes", {}).get("omitted_classes")
    return (
        f"{result.provenance['task']} on {result.provenance['dataset']}, {part_of(result)} part of "
        f"split {split.version} (fingerprint {split.fingerprint[:12]}): {about['protocol']} with "
        f"{format_count(len(split.folds), 'fold')} of on average {sizes['train']:,} training, "
        f"{sizes['val']:,} validation and {sizes['test']:,} test samples; {stated}. {leaking}"
        + f" Not checked: {about['not_checked'].replace(';', '; ')}." * bool(about["not_checked"])
        + f" {about.get('transfer', '').capitalize()}." * ("transfer" in about)
        + " The dataset is incomplete." * (not about["complete"])
        + f" These classes are not tested: {omitted}." * bool(omitted)
    )
