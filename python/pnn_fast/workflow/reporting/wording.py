"""Results as sentences and tables of plain text, the same in the terminal, report and app."""

from dataclasses import asdict
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from pnn_fast.columns.spelling import fold
from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.decisions import DECISIONS, FAIL, PASS, REVIEW
from pnn_fast.workflow.evaluation.metrics import TITLES, Estimate, formatted, share_of
from pnn_fast.workflow.evaluation.sweeping import Sweep
from pnn_fast.workflow.evaluation.trials import BASELINE
from pnn_fast.workflow.reading import Table

RULES = {"uniform": "pnn-classical", "empirical": "pnn"}

_FEW = 10


def heading(metric: str) -> str:
    return TITLES[metric][0].upper() + TITLES[metric][1:]


def interval(metric: str, estimate: Estimate) -> str:
    return f"{formatted(metric, estimate.low)} to {formatted(metric, estimate.high)}"


def verdict(comparison: Comparison) -> str:
    """One sentence on what to use, and how far to trust it."""
    metric, headline, best = comparison.metric, comparison.headline, comparison.best
    answer = comparison.trials[BASELINE].predicted[0]
    classes = comparison.held.classes
    baseline = f"always answering {quoted(str(classes[answer])) if classes else 'the mean'}"
    outlook = (
        f"on new cases expect {TITLES[metric]} of about {formatted(metric, headline.value)} "
        f"(95% interval {interval(metric, headline)}), against "
        f"{formatted(metric, comparison.scores[BASELINE][metric].value)}"
    )
    if BASELINE not in comparison.ties:
        return f"Use {best}: {outlook} for {baseline}."
    if len(comparison.trials) == 2:
        return f"Do not rely on {best}, which is not clearly better than {baseline}: {outlook}."
    return f"No scheme is clearly better than {baseline}: with the best, {best}, {outlook}."


def method(comparison: Comparison) -> str:
    """How the figures were made."""
    sentences = [f"Method: {comparison.held.protocol}."]
    if comparison.table.classes:
        positive = comparison.plan.positive
        scope = "means over the classes" if positive is None else f"for {quoted(positive)}"
        sentences.append(f"Precision, recall and F1 are {scope}.")
    if (n_schemes := len(comparison.trials) - 1) > 1:
        sentences.append(f"The expected figure allows for having picked the best of {n_schemes}.")
    return " ".join(sentences)


def cautions(comparison: Comparison) -> list[str]:
    """Reasons to trust the figures less, which belong beside them."""
    table, held = comparison.table, comparison.held
    found = [key.advice for key in table.keys]
    if rare := [str(label) for label, count in table.classes.items() if count < _FEW]:
        found.append(f"Classes with under {_FEW} rows have rough figures: {listed(rare)}.")
    if held.source.groups is not None and len(set(held.source.groups[held.rows])) < _FEW:
        found.append(f"With under {_FEW} groups held out, the intervals may be too narrow.")
    if unseen := [str(label) for label in held.classes[len(table.classes) :]]:
        found.append(f"Only {held.source.name} has {listed(unseen)}: those rows count as errors.")
    if held.source is not table:
        found += _overlap(table, held.source)
    return found + [f"Skipped: {reason}" for reason in comparison.skipped.values()]


def score_table(comparison: Comparison, *, intervals: bool = False) -> pd.DataFrame:
    """Each scheme's held-out figures, the best first. An interval is a cell's second line."""
    rows, standings = [], {comparison.best: "best"}
    standings |= {name: "unbeaten" if name == BASELINE else "ties" for name in comparison.ties}
    for name, scores in comparison.scores.items():
        row = {"Scheme": name}
        for metric, estimate in scores.items():
            bare = formatted(metric, estimate.value)
            row[heading(metric)] = (
                _cell(metric, estimate) if intervals and name != BASELINE else bare
            )
        rows.append({**row, "Standing": standings.get(name, "")})
    table = pd.DataFrame(rows)
    return table.drop(columns="Standing") if len(table) == 2 else table


def training_table(comparison: Comparison) -> pd.DataFrame:
    """Each scheme's figures on rows that it was trained on."""
    return pd.DataFrame(
        {"Scheme": name, **_figures(comparison.training_scores(name))} for name in comparison.trials
    )


def class_table(comparison: Comparison, name: str | None = None) -> pd.DataFrame:
    """Each class's recall and precision on the held-out rows."""
    held, predicted = comparison.held, comparison.trial(name).predicted
    right = predicted == held.truth

    def share(rows: np.ndarray) -> str:
        return _cell("recall", share_of(right[rows], held.units[rows])) if rows.any() else "no rows"

    return pd.DataFrame(
        {
            "Class": str(label),
            "Rows": f"{(held.truth == code).sum():,}",
            "Recall": share(held.truth == code),
            "Precision": share(predicted == code),
        }
        for code, label in enumerate(held.classes)
    )


def decision_table(comparison: Comparison, name: str | None = None) -> pd.DataFrame | None:
    """How many held-out rows of each class got each decision, if the plan asks for decisions."""
    if (decisions := comparison.decisions(name)) is None:
        return None
    counts = np.zeros((len(comparison.held.classes), len(DECISIONS)), int)
    np.add.at(counts, (comparison.held.truth, decisions), 1)
    table = pd.DataFrame(counts, columns=[decision.title() for decision in DECISIONS])
    table.insert(0, "True class", [str(label) for label in comparison.held.classes])
    return table


def decision_costs(comparison: Comparison, name: str | None = None) -> list[str]:
    """What the decisions achieve and cost on held-out rows. Empty if none were asked for."""
    plan, decisions = comparison.plan, comparison.decisions(name)
    if decisions is None or (limit := plan.escape_limit) is None:
        return []
    bad = ~np.isin(comparison.held.truth, plan.good_classes(comparison.table) or ())

    def share(rows: np.ndarray, *outcomes: int) -> str:
        if not len(flags := np.isin(decisions[rows], outcomes)):
            return "0 of 0"
        found = share_of(flags, comparison.held.units[rows])
        spread = f"95% interval {interval('recall', found)}"
        return f"{flags.sum():,} of {len(flags):,} ({found.value:.1%}; {spread})"

    if plan.pass_class is None:
        kind = quoted(str(plan.positive))
        goal = f"fail or review at least {100 * (1 - limit):g}% of the rows that are {kind}"
        outcome = f"Stopped: {share(bad, FAIL, REVIEW)}."
    else:
        kind = f"not {quoted(plan.pass_class)}"
        goal = f"pass at most {100 * limit:g}% of the rows that are {kind}"
        outcome = f"Escaped: {share(bad, PASS)}."
    sentences = [
        f"Goal: {goal}.",
        outcome,
        f"Cost: {np.mean(decisions == REVIEW):.1%} of all rows go to review.",
        f"Good rows that do not pass: {share(~bad, FAIL, REVIEW)}.",
    ]
    if round(limit * (bad.sum() + 1), 9) < 1:
        needed = f"; the goal needs {ceil(round(1 / limit, 9)) - 1:,}" if limit else ""
        sentences.append(
            f"The goal is not assured. With {counted(int(bad.sum()), 'held-out row')} that are "
            f"{kind}, even the strictest threshold may let 1 in {bad.sum() + 1:,} pass{needed}."
        )
    return sentences


def summary(comparison: Comparison) -> dict[str, Any]:
    """The comparison as plain values, for JSON."""
    table, decisions = comparison.table, decision_table(comparison)
    schemes = [
        {
            "name": name,
            **{metric: estimate.value for metric, estimate in scores.items()},
            "fit_seconds": comparison.trials[name].fit_seconds,
            "ties_with_best": name == comparison.best or name in comparison.ties,
            "intervals": {metric: [each.low, each.high] for metric, each in scores.items()},
            "training": comparison.training_scores(name),
        }
        for name, scores in comparison.scores.items()
    ]
    return {
        "best": comparison.best,
        "metric": comparison.metric,
        "headline": asdict(comparison.headline),
        "verdict": verdict(comparison),
        "cautions": cautions(comparison),
        "schemes": schemes,
        "skipped": comparison.skipped,
        "decisions": None if decisions is None else decisions.set_index("True class").T.to_dict(),
        "decision_costs": decision_costs(comparison),
        "protocol": comparison.held.protocol,
        "rows": len(table.y),
        "target": table.target,
        "task": table.task,
        "notes": table.notes,
    }


def peak_table(sweep: Sweep) -> pd.DataFrame:
    """The best sigma of each curve, with its figures."""
    return pd.DataFrame(
        {
            "Scheme": RULES.get(peak.get("priors", ""), "grnn"),
            "Sigma": f"{peak['sigma']:g}",
            **_figures({metric: peak[metric] for metric in TITLES if metric in peak}),
        }
        for peak in sweep.peaks.to_dict("records")
    )


def sweep_method(sweep: Sweep) -> str:
    """How a sweep's figures were made, and what to hold them against."""
    baseline = "Always answering the mean gives an R² of 0."
    if classes := sweep.table.classes:
        baseline = (
            f"Always answering the commonest class gives accuracy {sweep.curves['baseline'][0]:.1%}"
            f" and balanced accuracy {1 / len(classes):.1%}."
        )
    return (
        f"Method: columns scaled to run from 0 to 1; {sweep.protocol}. {baseline} The best sigma "
        "is picked on the rows that score it, so its figures flatter."
    )


def _figures(scores: dict[str, float]) -> dict[str, str]:
    return {heading(metric): formatted(metric, value) for metric, value in scores.items()}


def _cell(metric: str, estimate: Estimate) -> str:
    return f"{formatted(metric, estimate.value)}\n{interval(metric, estimate)}"


def _overlap(table: Table, test: Table) -> list[str]:
    """A caution, if the test rows are not all new."""
    if table.groups is not None and test.groups is not None:
        what = "group is"
        known, tested = (list(map(fold, groups)) for groups in (table.groups, test.groups))
    else:
        what = "values are"
        known, tested = (hash_pandas_object(each.features, index=False) for each in (table, test))
    if not (shared := int(pd.Index(tested).isin(known).sum())):
        return []
    rows = counted(shared, "row")
    return [f"The figures may flatter: {test.name} has {rows} whose {what} also in {table.name}."]
