"""Results as sentences of plain text, the same in the terminal, the report and the app."""

from collections.abc import Callable
from math import ceil
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.digits import rough
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.cut_offs import METRICS_WITH_CUT_OFFS
from pnn_fast.workflow.evaluation.decisions import PASS, REVIEW, independent_cases, is_assured
from pnn_fast.workflow.evaluation.holdout import Holdout
from pnn_fast.workflow.evaluation.intervals import Estimate, share_of
from pnn_fast.workflow.evaluation.later_cases import Evaluation
from pnn_fast.workflow.evaluation.metrics import Answers, ClassMetrics, Metrics
from pnn_fast.workflow.evaluation.reliability import miscalibration
from pnn_fast.workflow.evaluation.sweeping import Sweep
from pnn_fast.workflow.evaluation.trials import BASELINE, YARDSTICK
from pnn_fast.workflow.reporting.findings import bond_phrase, kept_together, time_source
from pnn_fast.workflow.scoring.uncertainty import COVERAGE

Result = TypeVar("Result", Comparison, Evaluation)

TITLES = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "average_precision": "average precision",
    "brier": "Brier score",
    "log_loss": "log loss",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "r2": "R²",
    "mae": "mean absolute error",
    "rmse": "RMSE",
}
IN_TARGET_UNITS = ("mae", "rmse")
DECIMALS = ("auc", "average_precision", "brier", "log_loss", "r2")


def heading(metric: str) -> str:
    return TITLES[metric][0].upper() + TITLES[metric][1:]


def formatted(metric: str, value: float) -> str:
    if metric in IN_TARGET_UNITS:
        return np.format_float_positional(value, 3, fractional=False, trim="-")
    return f"{value:z.3f}" if metric in DECIMALS else f"{value:.1%}"


def interval(metric: str, estimate: Estimate) -> str:
    return f"{formatted(metric, estimate.low)} to {formatted(metric, estimate.high)}"


def about(metric: str, estimate: Estimate) -> str:
    spread = f"95% interval {interval(metric, estimate)}"
    return f"{TITLES[metric]} of about {formatted(metric, estimate.value)} ({spread})"


def verdict(comparison: Comparison) -> str:
    """What to use, how far to trust it, and what the figure means."""
    return " ".join(merged(comparison, lambda part: [" ".join(verdict_sentences(part))]))


def merged(result: Result, sentences_of: Callable[[Result], list[str]]) -> list[str]:
    """The sentences for all targets: once if they hold for all, and else under a target's name."""
    each = {part.table.target: sentences_of(part) for part in result.per_target}
    if len(each) == 1:
        return each.popitem()[1]
    found = (
        sentence
        if all(sentence in own for own in each.values())
        else f"For {quoted(name)}: {sentence}"
        for name, sentences in each.items()
        for sentence in sentences
    )
    return list(dict.fromkeys(found))


def verdict_sentences(comparison: Comparison) -> list[str]:
    """The verdict in parts: first the recommendation, then what bears on it."""
    metric, sentences = comparison.metric, [_recommendation(comparison), plainly(comparison)]
    sentences += kept_together(comparison.units, tested=not comparison.experiment.test)
    if comparison.on_repeats:
        sentences.append(
            f"Dealing the rows at random gives {TITLES[metric]} of "
            f"{formatted(metric, comparison.on_repeats.value)}, but that holds only for repeats of "
            "cases that the model already knows."
        )
    if comparison.behind_yardstick:
        theirs = formatted(metric, comparison.scores[YARDSTICK][metric].value)
        sentences.append(
            f"scikit-learn's histogram boosting is clearly ahead on this table, with {theirs}."
        )
    if BASELINE not in comparison.ties:
        held, trial = comparison.held, comparison.trial()
        tuned = metric in METRICS_WITH_CUT_OFFS or comparison.plan.escape_limit is not None
        sentences += _weaknesses(held, trial, comparison.metrics, advise=not tuned)
    return sentences


def protocol(comparison: Comparison) -> str:
    """Which rows were tested, and which were kept together."""
    units, parts = comparison.units, [comparison.held.protocol]
    if not comparison.experiment.test:
        parts += [f"in order of time, by {time_source(units)}"] * (units.time is not None)
        parts += [f"{bond_phrase(bond)} kept together" for bond in units.bonds]
    return ", ".join(parts)


def method(comparison: Comparison) -> str:
    """How the figures were made."""
    sentences = [f"Method: {comparison.held.protocol}."]
    sentences += scope(comparison.metrics, comparison.held)
    if comparison.trial().cut_offs is not None:
        sentences.append(f"Cut-offs between classes were tuned for {TITLES[comparison.metric]}.")
    sentences += [
        f"To save time, {name} was trained on a sample of {rows:,} rows."
        for name, rows in comparison.experiment.row_limits.items()
        if name in comparison.trials
    ]
    if (n_schemes := len(comparison.schemes)) > 1:
        sentences.append(f"The expected figure allows for having picked the best of {n_schemes}.")
    if round(comparison.auc_lost, 3):
        sentences.append("With so few cases, the expected AUC compares only rows of the same fold.")
    return " ".join(sentences)


def scope(metrics: Metrics, held: Holdout) -> list[str]:
    """Which class the metrics speak of."""
    if not isinstance(metrics, ClassMetrics):
        return []
    sought = "" if metrics.focus is None else quoted(str(held.classes[metrics.focus]))
    if metrics.positive is not None:
        both = "Sensitivity, precision" if metrics.two_classes else "Precision"
        return [f"{both}, recall and F1 are for {sought}."]
    sentences = ["Precision, recall and F1 are means over the classes."]
    return sentences + [f"Sensitivity is for {sought}."] * metrics.two_classes


def decision_costs(comparison: Comparison, name: str | None = None) -> list[str]:
    """What the decisions achieve and cost on held-out rows. Empty if none were asked for."""
    plan, decisions = comparison.plan, comparison.decisions(name)
    good = plan.good_classes(comparison.table)
    if decisions is None or good is None or (limit := plan.escape_limit) is None:
        return []
    if plan.pass_class is None:
        kind = quoted(str(plan.positive))
        goal = f"fail or review at least {100 * (1 - limit):g}% of the rows that are {kind}"
    else:
        kind = f"not {quoted(plan.pass_class)}"
        goal = f"pass at most {100 * limit:g}% of the rows that are {kind}"
    outcomes = decision_outcomes(comparison.held, decisions, good, stops=plan.pass_class is None)
    sentences, past = [f"Goal: {goal}.", *outcomes], comparison.calibration(name)
    bad, proba = ~np.isin(past.truth, good), np.asarray(past.proba)
    n_cases = independent_cases(proba[bad], past.units[bad], good) if bad.any() else 0
    if not is_assured(n_cases, limit):
        consequence = (
            f"The goal needs {ceil(round(1 / limit, 9)) - 1:,}, so the threshold is estimated from "
            "how their probabilities are spread."
            if limit
            else f"So about 1 in {int(n_cases) + 1:,} may still pass."
        )
        sentences.append(
            f"The goal is not assured. The held-out rows that are {kind} count as "
            f"{counted(int(n_cases), 'independent case')}. {consequence}"
        )
    return sentences


def decision_outcomes(
    held: Holdout, decisions: Codes, good: tuple[int, ...], *, stops: bool = False
) -> list[str]:
    """How many bad rows escaped, or were stopped, and what that cost."""
    bad, passed = ~np.isin(held.truth, good), decisions == PASS

    def share(rows: NDArray[np.bool_], marked: NDArray[np.bool_]) -> str:
        if not len(flags := marked[rows]):
            return "0 of 0"
        found = share_of(flags, held.units[rows])
        spread = f"95% interval {interval('recall', found)}"
        return f"{flags.sum():,} of {len(flags):,} ({found.value:.1%}; {spread})"

    return [
        f"Stopped: {share(bad, ~passed)}." if stops else f"Escaped: {share(bad, passed)}.",
        f"Passed rows that are bad: {share(passed, bad)}.",
        f"Cost: {np.mean(decisions == REVIEW):.1%} of all rows go to review.",
        f"Good rows that do not pass: {share(~bad, ~passed)}.",
    ]


def evaluation_verdict(evaluation: Evaluation) -> list[str]:
    """How a saved model did on a later file, beside what its training promised."""
    held, scores, evidence = evaluation.held, evaluation.scores, evaluation.evidence
    metric = evidence.get("metric") or next(iter(scores))
    if one_class := has_one_class(held):
        metric = "accuracy"
    sentences = [
        f"On the {counted(len(held.rows), 'row')} of {held.source.name}, the model has "
        f"{about(metric, scores[metric])}."
    ]
    if one_class:
        return sentences
    if "headline" in evidence:
        promised = Estimate(**evidence["headline"])
        sentences.append(f"When it was trained, it was expected to have {about(metric, promised)}.")
    if held.classes:
        common = np.bincount(held.truth).argmax()
        label, share = str(held.classes[common]), float(np.mean(held.truth == common))
        sentences.append(_right_answers(scores["accuracy"].value, label, share))
    else:
        guess = float(abs(held.truth - held.truth.mean()).mean())
        sentences.append(_usual_error(held.source.target, scores["mae"].value, guess))
    if evaluation.coverage:
        sentences.append(
            f"{evaluation.coverage.value:.0%} of the outcomes lie between low and high, where "
            f"{COVERAGE:.0%} should."
        )
    return sentences + _weaknesses(held, evaluation.answers, evaluation.metrics, advise=False)


def has_one_class(held: Holdout) -> bool:
    return bool(held.classes) and not np.ptp(held.truth)


def evaluation_decisions(evaluation: Evaluation) -> list[str]:
    thresholds, decisions = evaluation.model.thresholds_, evaluation.decisions
    if thresholds is None or decisions is None:
        return []
    return decision_outcomes(evaluation.held, decisions, thresholds.good)


def sweep_method(sweep: Sweep) -> str:
    """How a sweep's figures were made, and what to hold them against."""
    baseline = "Always answering the mean gives an R² of 0."
    if classes := sweep.table.classes:
        baseline = (
            f"Always answering the commonest class gives accuracy {sweep.curves['baseline'][0]:.1%}"
            f" and balanced accuracy {1 / len(classes):.1%}."
        )
    return " ".join(
        [
            f"Method: columns scaled to run from 0 to 1; {sweep.protocol}.",
            *kept_together(sweep.units, tested=False),
            baseline,
            "The best sigma is picked on the rows that score it, so its figures flatter.",
        ]
    )


def _recommendation(comparison: Comparison) -> str:
    metric, best = comparison.metric, comparison.best
    guessing = "guessing" if comparison.table.classes else "guessing the average"
    outlook = (
        f"on new cases expect {about(metric, comparison.headline)}, against "
        f"{formatted(metric, comparison.scores[BASELINE][metric].value)}"
    )
    if BASELINE not in comparison.ties:
        return f"Use {best}: {outlook} for {guessing}."
    if len(comparison.schemes) == 1:
        return f"Do not rely on {best}, which is not clearly better than {guessing}: {outlook}."
    return f"No scheme is clearly better than {guessing}: with the best, {best}, {outlook}."


def usually(comparison: Comparison) -> tuple[float, float]:
    """The accuracy, or the mean error, of the best scheme and of guessing."""
    metric = "accuracy" if comparison.table.classes else "mae"
    ours, guess = (comparison.scores[name][metric].value for name in (comparison.best, BASELINE))
    return comparison.headline.value if metric == comparison.metric else ours, guess


def plainly(comparison: Comparison) -> str:
    ours, guess = usually(comparison)
    if not comparison.table.classes:
        return _usual_error(comparison.table.target, ours, guess)
    label = comparison.held.classes[comparison.trials[BASELINE].predicted[0]]
    return _right_answers(ours, str(label), guess)


def _right_answers(share: float, commonest: str, guess: float) -> str:
    return (
        f"It is right in {share:.1%} of cases, and always answering {quoted(commonest)} is right "
        f"in {guess:.1%}."
    )


def _usual_error(target: str, error: float, guess: float) -> str:
    return (
        f"Expect {quoted(target)} to be off by about {rough(error)}; guessing the "
        f"average is off by {rough(guess)}."
    )


def _weaknesses(held: Holdout, answers: Answers, metrics: Metrics, *, advise: bool) -> list[str]:
    """A rare class that is mostly missed, and probabilities that are off."""
    if not isinstance(metrics, ClassMetrics) or answers.proba is None:
        return []
    sentences, sizes = [], np.bincount(held.truth, minlength=len(held.classes)).clip(1)
    found: Floats = np.bincount(held.truth, answers.predicted == held.truth, len(sizes)) / sizes
    missed = [
        code for code in metrics.tested if found[code] < 0.5 and sizes[code] < sizes.max() / 2
    ]
    if missed:
        share = float(np.average(found[missed], weights=sizes[missed]))
        labels = listed([str(held.classes[code]) for code in missed])
        advice = ": to find more, choose --metric balanced_accuracy" if advise else ""
        sentences.append(f"It misses most cases of {labels}, and finds only {share:.0%}{advice}.")
    if off := miscalibration(held, answers.proba, metrics.focus):
        what = "its answer" if metrics.focus is None else quoted(str(held.classes[metrics.focus]))
        sentences.append(
            f"Its probabilities are off: where it gives {what} about {off.stated:.0%}, that comes "
            f"true in {off.happened.value:.0%} of cases."
        )
    return sentences
