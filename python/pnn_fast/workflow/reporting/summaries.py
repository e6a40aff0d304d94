"""Results as plain values: for JSON, and for a model file to say how it scored."""

from dataclasses import asdict
from typing import Any

from pnn_fast.functions.checks import Codes
from pnn_fast.workflow.evaluation.comparison import Choice, Comparison, narrowed
from pnn_fast.workflow.evaluation.holdout import Holdout
from pnn_fast.workflow.evaluation.intervals import Estimate
from pnn_fast.workflow.evaluation.later_cases import Evaluation
from pnn_fast.workflow.evaluation.shifts import spreads
from pnn_fast.workflow.evaluation.sweeping import Sweep
from pnn_fast.workflow.reporting import cautions, findings, tables, wording


def of_comparison(comparison: Comparison) -> dict[str, Any]:
    """With several targets, `targets` has the same for each, and the figures are the first's."""
    if parts := comparison.parts:
        return of_comparison(parts[0]) | {
            "verdict": wording.verdict(comparison),
            "cautions": cautions.of_comparison(comparison),
            "targets": {part.table.target: of_comparison(part) for part in parts},
        }
    table = comparison.table
    schemes = [
        {
            "name": name,
            **_figures(scores),
            "fit_seconds": comparison.trials[name].fit_seconds,
            "ties_with_best": name == comparison.best or name in comparison.ties,
            "training": comparison.training_scores(name),
        }
        for name, scores in comparison.scores.items()
    ]
    return {
        "best": comparison.best,
        "metric": comparison.metric,
        "headline": asdict(comparison.headline),
        "on_repeats": comparison.on_repeats and asdict(comparison.on_repeats),
        "verdict": wording.verdict(comparison),
        "cautions": cautions.of_comparison(comparison),
        "giveaway": comparison.giveaway and asdict(comparison.giveaway),
        "schemes": schemes,
        "skipped": comparison.skipped,
        "sampled": comparison.experiment.row_limits,
        "decisions": _decisions(comparison.held, comparison.decisions()),
        "decision_costs": wording.decision_costs(comparison),
        "protocol": wording.protocol(comparison),
        "units": findings.as_values(comparison.units),
        "rows": len(table.y),
        "target": table.target,
        "task": table.task,
        "notes": table.notes,
    }


def of_evaluation(evaluation: Evaluation) -> dict[str, Any]:
    if parts := evaluation.parts:
        return of_evaluation(parts[0]) | {
            "verdict": " ".join(wording.merged(evaluation, wording.evaluation_verdict)),
            "warnings": cautions.of_evaluation(evaluation),
            "targets": {part.table.target: of_evaluation(part) for part in parts},
        }
    held, figures = evaluation.held, _figures(evaluation.scores)
    if not held.classes:
        coverage = evaluation.coverage
        figures["coverage"] = coverage and coverage.value
        figures["intervals"] |= {"coverage": [coverage.low, coverage.high]} if coverage else {}
    return {
        "rows": len(held.rows),
        **figures,
        "verdict": " ".join(wording.evaluation_verdict(evaluation)),
        "warnings": cautions.of_evaluation(evaluation),
        "decisions": _decisions(held, evaluation.decisions),
        "notes": held.source.notes,
    }


def of_sweep(sweep: Sweep) -> dict[str, Any]:
    return {
        **sweep.curves.to_dict("list"),
        "best": sweep.peaks.to_dict("records"),
        "metric": sweep.metric,
        "protocol": sweep.protocol,
        "units": findings.as_values(sweep.units),
        "cautions": findings.cautions(sweep.table, sweep.units),
        "target": sweep.table.target,
        "notes": sweep.table.notes,
    }


def evidence(comparison: Comparison, name: Choice) -> dict[str, Any]:
    """What a model keeps of its test, and of its table for `evaluate`. It holds no row's values."""
    own, table = narrowed(comparison, name), comparison.table
    usually, guessing = wording.usually(own)
    several = {"targets": [evidence(part, None) for part in own.parts]} if own.parts else {}
    return {
        **several,
        "usually": usually,
        "guessing": guessing,
        "method": wording.method(own),
        "verdict": wording.verdict(own),
        "cautions": cautions.of_comparison(own, cells=False),
        "metric": own.metric,
        "headline": asdict(own.headline),
        "scores": {metric: asdict(estimate) for metric, estimate in own.scores[own.best].items()},
        "class_sizes": list(table.classes.values()),
        "positive": own.plan.positive_class(table),
        "columns": spreads(table, own.units.blocks()),
    }


def _figures(scores: dict[str, Estimate]) -> dict[str, Any]:
    return {
        **{metric: estimate.value for metric, estimate in scores.items()},
        "intervals": {metric: [each.low, each.high] for metric, each in scores.items()},
    }


def _decisions(held: Holdout, decided: Codes | None) -> dict[str, Any] | None:
    counts = tables.decisions(held, decided)
    return None if counts is None else counts.set_index("True class").T.to_dict()
