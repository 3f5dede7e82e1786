"""Formatting comparisons: as text for the terminal, or as a table and a paragraph for a paper."""

import re
from collections.abc import Callable, Mapping, Sequence

from foldproof.project.benchmark import SHORT_FINGERPRINT
from foldproof.project.history.compare import Comparison, compared_results
from foldproof.project.history.differences import same_protocol
from foldproof.project.history.stored import StoredResult
from foldproof.utils.text import escape_markdown, format_count

# With more folds than this, the table has no column for each.
_MAX_FOLD_COLUMNS = 8
# The paragraph states these in its own words, or they are too long for it.
_UNLISTED_SETTINGS = ("protocol", "lists", "folds", "fingerprint")
_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
}
_MINUS_SIGN = re.compile(r"(?<!\S)-(?=\d)")


def as_text(comparisons: Sequence[Comparison]) -> str:
    """Return what differs, an aligned table of scores, and the verdicts."""
    lines = []
    for comparison in comparisons:
        heading = f"From {comparison.first.title} to {comparison.second.title}"
        if comparison.differences:
            lines.append(f"{heading}:")
            lines += [f"  - {difference}" for difference in comparison.differences]
        else:
            lines.append(f"{heading}, no setting or sample differs.")
    rows = _score_table(comparisons)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    return "\n".join([*lines, "", *table, "", *_verdicts(comparisons)])


def as_markdown(comparisons: Sequence[Comparison]) -> str:
    """Return a Markdown table of scores, and a paragraph that states the protocol."""
    header, *rows = ([escape_markdown(cell) for cell in row] for row in _score_table(comparisons))
    alignments = ["---", *["---:"] * (len(header) - 1)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, alignments, *rows))
    return f"{table}\n\n{escape_markdown(_caption(comparisons))}"


def as_latex(comparisons: Sequence[Comparison]) -> str:
    """Return a LaTeX table of scores, whose caption states the protocol."""
    table = _score_table(comparisons)
    alignments = "l" + "r" * (len(table[0]) - 1)
    header, *rows = (" & ".join(map(_escape_latex, row)) + r" \\" for row in table)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\hline",
        header,
        r"\hline",
        *rows,
        r"\hline",
        r"\end{tabular}",
        rf"\caption{{{_escape_latex(_caption(comparisons))}}}",
        r"\end{table}",
    ]
    return "\n".join(lines)


FORMATS: dict[str, Callable[[Sequence[Comparison]], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
}


def _escape_latex(text: str) -> str:
    escaped = "".join(_LATEX_ESCAPES.get(character, character) for character in text)
    return _MINUS_SIGN.sub("$-$", escaped)


def _score_table(comparisons: Sequence[Comparison]) -> list[list[str]]:
    """Return a header and a row for each result.

    Results on one protocol get their scores by fold and their paired differences. Others get their
    split and training size instead.
    """
    first = comparisons[0].first
    metric = first.task.metric
    one_protocol = all(same_protocol(first, comparison.second) for comparison in comparisons)
    folds = []
    shots = []
    if one_protocol:
        if 1 < len(first.metrics["folds"]) <= _MAX_FOLD_COLUMNS:
            folds = list(first.metrics["folds"])
        # The headline is the score with the first number of shots.
        shots = list(first.metrics.get("shots", {}))[1:]
    header = ["Result", *folds, metric, "95% interval", *(f"{n_shots}-shot" for n_shots in shots)]
    header += ["Paired difference"] if one_protocol else ["Split", "Training samples"]

    table = [header]
    changes = [None, *(comparison.change for comparison in comparisons)]
    for result, change in zip(compared_results(comparisons), changes, strict=True):
        metrics = result.metrics
        is_unverified = metrics.get("result", {}).get("status") == "unverified"
        interval = [metrics["headline"]["ci_low"], metrics["headline"]["ci_high"]]
        row = [
            f"{result.title} (unverified)" if is_unverified else result.title,
            *(_format_score(metrics["folds"][fold].get(metric)) for fold in folds),
            _format_score(metrics["headline"]["value"]),
            "" if None in interval else " to ".join(map(_format_score, interval)),
            *(_format_score(metrics["shots"][n_shots][metric]) for n_shots in shots),
        ]
        if one_protocol:
            row.append(str(change).replace("95% interval ", "") if change else "")
        else:
            version = result.split.version
            row += [f"{version} (leaks)" if result.leaks else version, f"{result.training_size:,}"]
        table.append(row)
    return table


def _format_score(score: float | None) -> str:
    return "" if score is None else f"{score:.4f}"


def _verdicts(comparisons: Sequence[Comparison]) -> list[str]:
    """Return each comparison's verdict, with the title of its result if there are several."""
    if len(comparisons) == 1:
        return [comparisons[0].verdict]
    return [f"{comparison.second.title}: {comparison.verdict}" for comparison in comparisons]


def _caption(comparisons: Sequence[Comparison]) -> str:
    """Return a paragraph that states each protocol and baseline once, for a paper."""
    titles_by_protocol: dict[str, list[str]] = {}
    baselines = set()
    for result in compared_results(comparisons):
        titles_by_protocol.setdefault(_describe_protocol(result), []).append(result.title)
        if baseline := result.provenance.get("baseline"):
            baselines.add(_describe_baseline(baseline))
    protocols = [f"{', '.join(titles)}: {text}" for text, titles in titles_by_protocol.items()]
    method = "Intervals are from a bootstrap over groups, and cover test sampling only."
    across_protocols = [pair for pair in comparisons if not same_protocol(pair.first, pair.second)]
    return " ".join([*protocols, *sorted(baselines), method, *_verdicts(across_protocols)])


def _describe_baseline(settings: Mapping[str, object]) -> str:
    model = settings["model"]
    if "backbone" in settings:
        return f"The baseline is a {model} on {settings['backbone']} at {settings['size']} pixels."
    return f"The baseline is a {model} model."


def _describe_protocol(result: StoredResult) -> str:
    """Return sentences on the task, the split and its settings, and any caveats."""
    split = result.split
    facts = result.metrics["split"]
    sizes = facts["samples_per_fold"]
    settings = {
        **split.parameters,
        **result.metrics["scoring"],
        "annotations": facts.get("annotations"),
    }
    listed_settings = ", ".join(
        f"{key.replace('_', ' ')}: {value}"
        for key, value in settings.items()
        if key not in _UNLISTED_SETTINGS and value not in (None, [])
    )
    sentences = [
        f"{result.provenance['task']} on {result.provenance['dataset']}, {result.part} part of "
        f"split {split.version} (fingerprint {split.fingerprint[:SHORT_FINGERPRINT]}): "
        f"{facts['protocol']} with {format_count(len(split.folds), 'fold')} of on average "
        f"{sizes['train']:,} training, {sizes['val']:,} validation and {sizes['test']:,} test "
        f"samples; {listed_settings}."
    ]
    if result.leaks:
        sentences.append(f"It leaks ({', '.join(sorted(result.leaks))}).")
    else:
        sentences.append("No leak was found in it.")
    if facts["not_checked"]:
        sentences.append(f"Not checked: {facts['not_checked'].replace(';', '; ')}.")
    if "transfer" in facts:
        sentences.append(f"{facts['transfer'].capitalize()}.")
    if not facts["complete"]:
        sentences.append("The dataset is incomplete.")
    if omitted_classes := facts.get("episodes", {}).get("omitted_classes"):
        sentences.append(f"These classes are not tested: {omitted_classes}.")
    return " ".join(sentences)
