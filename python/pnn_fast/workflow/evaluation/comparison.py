"""Schemes tried on the same held-out rows, and ranked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.progress import Progress, silent, within
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation import suspects
from pnn_fast.workflow.evaluation.costs import affordable_rows
from pnn_fast.workflow.evaluation.decisions import Thresholds, choose_thresholds
from pnn_fast.workflow.evaluation.holdout import Holdout
from pnn_fast.workflow.evaluation.intervals import Estimate, Measure, Sampling
from pnn_fast.workflow.evaluation.judging import metrics_of, part_by_part, tuned
from pnn_fast.workflow.evaluation.metrics import Answers, Metrics
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.evaluation.pooling import auc_lost
from pnn_fast.workflow.evaluation.samples import targets
from pnn_fast.workflow.evaluation.second_looks import Giveaway, figure_on_repeats, find_giveaway
from pnn_fast.workflow.evaluation.trials import BASELINE, YARDSTICK, Experiment, Trial, without_keys
from pnn_fast.workflow.evaluation.units import Units
from pnn_fast.workflow.reading import Table

Choice = str | tuple[str, ...] | None

_MIN_SAMPLE = 200
_TIED_DIGITS = 3
"""Figures that are the same as they are shown are tied, and the Brier score decides."""


@dataclass(frozen=True, kw_only=True)
class Calibration(Answers):
    """A scheme's held-out answers for rows of the training table, on which to set thresholds."""

    rows: Codes
    truth: NDArray[Any]
    units: Codes
    spread: Floats | None = None


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    With several targets, `per_target` has a comparison for each, and the rest is the first one's.

    Attributes
    ----------
    trials : dict of str to Trial
        The schemes, the best first; then "boosting", if it was tried, and "baseline" (the
        commonest class, or the mean).
    scores : dict of str to dict of str to Estimate
        For each trial, each metric on the held-out rows.
    headline : Estimate
        What to expect of the best scheme on new cases: its `metric`, corrected for the choice,
        plus `auc_lost`.
    ties : list of str
        The other trials that the best did not clearly beat.
    behind_yardstick : bool
        Whether boosting clearly beat the best.
    skipped : dict of str to str
        The schemes that could not be fitted to this table, and why.
    on_repeats : Estimate or None
        The figure with rows dealt at random, if that is clearly better than the headline.
    giveaway : Giveaway or None
    auc_lost : float
        In a small table, what the best scheme's AUC lost by comparing rows of different folds.
    """

    experiment: Experiment
    plan: Plan
    metrics: Metrics
    metric: str
    trials: dict[str, Trial]
    scores: dict[str, dict[str, Estimate]]
    headline: Estimate
    ties: list[str]
    behind_yardstick: bool
    skipped: dict[str, str]
    on_repeats: Estimate | None = None
    giveaway: Giveaway | None = None
    auc_lost: float = 0.0
    parts: tuple["Comparison", ...] = ()
    joint_table: Table | None = None

    @property
    def per_target(self) -> tuple["Comparison", ...]:
        return self.parts or (self,)

    @property
    def whole_table(self) -> Table:
        """`table`, with all its targets."""
        return self.joint_table or self.table

    def chosen(self, name: Choice = None) -> tuple[str, ...]:
        """A scheme for each target: the one named for it or for all, and by default its best."""
        names = name if isinstance(name, tuple) else (name,) * len(self.per_target)
        return tuple(own or part.best for own, part in zip(names, self.per_target, strict=True))

    def of_each(self, parts: Iterable["Comparison"]) -> "Comparison":
        """The same, with another comparison for each target."""
        return _together(self.whole_table, tuple(parts))

    @property
    def table(self) -> Table:
        """The table, less any key that was found among its inputs."""
        return self.experiment.table

    @property
    def units(self) -> Units:
        return self.experiment.units

    @property
    def held(self) -> Holdout:
        return self.experiment.held

    @property
    def schemes(self) -> list[str]:
        """The trials that can be saved, the best first."""
        return [name for name in self.trials if name not in (YARDSTICK, BASELINE)]

    @property
    def best(self) -> str:
        return self.schemes[0]

    @cached_property
    def gap_codes(self) -> list[suspects.GapCode]:
        return suspects.gap_codes(self.table)

    @cached_property
    def slips(self) -> list[suspects.Slip]:
        return suspects.slips(self.table)

    def trial(self, name: str | None = None) -> Trial:
        """A scheme's trial; by default, the best one's."""
        return self.trials[name or self.best]

    def training_scores(self, name: str) -> dict[str, float]:
        """A scheme's figures on rows that it was trained on. They flatter."""
        truth, recalled = (
            targets(self.table)[self.experiment.seen(name)],
            self.trials[name].recalled,
        )
        metrics = metrics_of(self.experiment, self.plan, truth)
        return {metric: metrics.measure(metric, truth, recalled).value for metric in metrics.names}

    def calibration(self, name: str | None = None) -> Calibration:
        """Held-out answers for training rows. With a test file, this runs folds of its own."""
        inner = self.experiment.within_training()
        trial = self.trial(name)
        if inner is not self.experiment:
            trial = tuned(inner, name or self.best, self.plan)
        held = inner.held
        return Calibration(
            trial.predicted,
            trial.proba,
            rows=held.rows,
            truth=held.truth,
            units=held.units,
            spread=trial.spread,
        )

    def thresholds(self, name: str | None = None, rows: Any = slice(None)) -> Thresholds | None:
        """A scheme's thresholds, from the training rows alone, if the plan asks for decisions."""
        good, limit = self.plan.good_classes(self.table), self.plan.escape_limit
        if good is None or limit is None:
            return None
        past = self.calibration(name)
        assert past.proba is not None
        proba, predicted = past.proba[rows], past.predicted[rows]
        return choose_thresholds(proba, predicted, past.truth[rows], past.units[rows], good, limit)

    def decisions(self, name: str | None = None) -> Codes | None:
        """Each held-out row's position in `DECISIONS`, by thresholds that were set on others."""
        if (overall := self.thresholds(name)) is None:
            return None
        trial = self.trial(name)
        proba = np.asarray(trial.proba)
        if self.experiment.test:
            return overall.decide(proba, trial.predicted)

        def decide(others: Any, own: Any) -> Codes:
            return (self.thresholds(name, others) or overall).decide(
                proba[own], trial.predicted[own]
            )

        return part_by_part(self.held.units, decide)


def compare(
    table: Table,
    plan: Plan | None = None,
    *,
    test: Table | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Try schemes on the same held-out rows, with all tuning inside the folds.

    Several schemes are also held against scikit-learn's histogram boosting, as a yardstick.

    Parameters
    ----------
    table : Table
        From `read_table`. Its rows that belong together are kept together.
    plan : Plan, optional
        The schemes, the metric and the decisions.
    test : Table, optional
        Rows to test on in place of cross-validation, from `table.read_test`.
    progress : callable, optional
        Called with what is starting, and the fraction done.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pnn_fast.workflow import Upload, read_table
    >>> text = load_iris(as_frame=True).frame.to_csv(index=False)
    >>> result = compare(read_table(Upload("iris.csv", text.encode())), Plan(schemes=("pnn",)))
    >>> result.best, result.headline.low > 0.85
    ('pnn', True)
    """
    plan = plan or Plan()
    plan.check(table)
    names = plan.scheme_names(table)
    progress("Finding the rows that belong together", 0.0)
    tests = test.per_target if test else [None] * len(table.targets)
    each = [
        Experiment.of(own, plan, later) for own, later in zip(table.per_target, tests, strict=True)
    ]
    if len(each) == 1:
        return _compared(each[0], names, progress)
    # One model serves all targets, so a key that any of them leaves out is left out of all.
    keys = [key for key in table.features if any(key not in own.table.features for own in each)]
    parts = []
    for index, own in enumerate(each):
        left = tuple(key for key in keys if key in own.table.features)
        told = within(progress, index / len(each), (index + 1) / len(each))
        parts.append(_compared(own.without(left) if left else own, names, told))
    return _together(without_keys(table, keys), tuple(parts))


def _together(table: Table, parts: tuple[Comparison, ...]) -> Comparison:
    return replace(parts[0], parts=parts, joint_table=table) if len(parts) > 1 else parts[0]


def _compared(experiment: Experiment, names: list[str], progress: Progress) -> Comparison:
    plan, names, skipped = experiment.plan, list(names), {}
    if len(names) > 1 and not plan.published:
        names.append(YARDSTICK)
        skipped = _ration(experiment, names)
    names = [name for name in names if name not in skipped]
    trying = within(progress, 0, 0.9)
    for index, name in enumerate(names):
        try:
            experiment.trial(name, within(trying, index / len(names), (index + 1) / len(names)))
        except UserError as error:
            skipped[name] = str(error)
    tried = [name for name in names if name not in skipped]
    if not set(tried) - {YARDSTICK}:
        raise UserError(next(iter(skipped.values())))
    return _ranked(experiment, plan, tried, skipped, within(progress, 0.9, 1))


def rescored(comparison: Comparison, plan: Plan) -> Comparison:
    """The same trials under another metric, positive class or goal."""
    if comparison.parts:
        return comparison.of_each(rescored(part, plan) for part in comparison.parts)
    table = comparison.table
    plan.check(table)
    names = [name for name in (*plan.scheme_names(table), YARDSTICK) if name in comparison.trials]
    return _ranked(comparison.experiment, plan, names, comparison.skipped, silent)


def narrowed(comparison: Comparison, name: Choice) -> Comparison:
    """The comparison as it speaks for one scheme: itself for the best, else that scheme alone."""
    if comparison.parts:
        return comparison.of_each(map(narrowed, comparison.parts, comparison.chosen(name)))
    (name,) = comparison.chosen(name)
    if name == comparison.best:
        return comparison
    return _ranked(comparison.experiment, comparison.plan, [name], {}, silent)


def _ration(experiment: Experiment, names: list[str]) -> dict[str, str]:
    """Limit costly schemes to samples. Returns why those that not even a sample suits are out."""
    table, skipped = experiment.table, {}
    for name in names:
        rows = affordable_rows(name, table)
        if rows >= len(table.y):
            continue
        if rows >= max(_MIN_SAMPLE, 10 * len(table.classes)):
            experiment.row_limits[name] = rows
        else:
            skipped[name] = f"{name} would take too long with so many columns or classes."
    return skipped


def _ranked(
    experiment: Experiment, plan: Plan, names: list[str], skipped: dict[str, str], told: Progress
) -> Comparison:
    table, held, sampling = experiment.table, experiment.held, experiment.held.sampling
    metric, metrics = plan.metric_name(table), metrics_of(experiment, plan)
    trials = {name: tuned(experiment, name, plan, told) for name in (*names, BASELINE)}
    measures, scores = {}, {}
    for name, trial in trials.items():
        every = {each: metrics.measure(each, held.truth, trial) for each in metrics.names}
        measures[name] = every[metric]
        scores[name] = {each: sampling.estimate(measure) for each, measure in every.items()}

    def standing(name: str) -> tuple[float, ...]:
        merit = measures[name].sign * measures[name].value
        if measures[name].scale != "share":
            return (-merit,)
        return -round(merit, _TIED_DIGITS), scores[name]["brier"].value

    best, *others = sorted((name for name in names if name != YARDSTICK), key=standing)
    ours = measures[best]
    headline = sampling.picked(ours, [measures[name] for name in others], plan.seed)
    lost = auc_lost(experiment, trials[best], metrics) if metric == "auc" else 0.0
    headline = headline.moved(lost) if lost else headline
    others += [YARDSTICK] * (YARDSTICK in trials)
    ties = [name for name in others if not sampling.beats(ours, measures[name])]
    if not _beats_guessing(sampling, ours, headline, measures[BASELINE]):
        ties.append(BASELINE)
    order = (best, *others, BASELINE)
    return Comparison(
        experiment,
        plan,
        metrics,
        metric,
        {name: trials[name] for name in order},
        {name: scores[name] for name in order},
        headline,
        ties,
        YARDSTICK in trials and sampling.beats(measures[YARDSTICK], ours),
        skipped,
        figure_on_repeats(experiment, best, plan, ours, told),
        find_giveaway(experiment, best, plan, ours, told),
        lost,
    )


def _beats_guessing(sampling: Sampling, ours: Measure, headline: Estimate, guess: Measure) -> bool:
    """A share's interval must clear the baseline. A loss varies more with the rows than with the
    model, so it is held against the baseline's on the same rows."""
    if ours.scale == "share":
        return headline.low > guess.value
    return sampling.beats(replace(ours, value=headline.value), guess)
