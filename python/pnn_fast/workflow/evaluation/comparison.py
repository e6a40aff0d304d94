"""Schemes tried on the same held-out rows."""

from dataclasses import dataclass

from pnn_fast.functions.checks import Codes
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.decisions import held_out_decisions
from pnn_fast.workflow.evaluation.holdout import Holdout, hold_out, targets
from pnn_fast.workflow.evaluation.metrics import (
    Bootstrap,
    ClassScorer,
    Estimate,
    NumberScorer,
    Scorer,
    merit,
    plain_scores,
)
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.evaluation.trials import BASELINE, Trial, baseline, tried
from pnn_fast.workflow.progress import Progress, silent, within
from pnn_fast.workflow.reading import Table

_DECISION_PARTS = 10


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    trials : dict of str to Trial
        The best first, and "baseline" (the commonest class, or the mean) last.
    scores : dict of str to dict of str to Estimate
        For each trial, each metric on the held-out rows.
    headline : Estimate
        What to expect of the best scheme on new rows: its `metric`, corrected for the choice.
    ties : list of str
        The other trials that the best did not clearly beat.
    skipped : dict of str to str
        The schemes that could not be fitted to this table, and why.
    """

    table: Table
    plan: Plan
    held: Holdout
    scorer: Scorer
    metric: str
    trials: dict[str, Trial]
    scores: dict[str, dict[str, Estimate]]
    headline: Estimate
    ties: list[str]
    skipped: dict[str, str]

    @property
    def best(self) -> str:
        return next(iter(self.trials))

    def trial(self, name: str | None = None) -> Trial:
        """A scheme's trial; by default, the best one's."""
        return self.trials[name or self.best]

    def training_scores(self, name: str) -> dict[str, float]:
        """A scheme's figures on rows that it was trained on. They flatter."""
        truth = targets(self.table)[self.held.seen]
        return plain_scores(self.scorer, truth, self.trials[name].recalled)

    def decisions(self, name: str | None = None) -> Codes | None:
        """Each held-out row's position in `DECISIONS`, if the plan asks for decisions."""
        good, limit = self.plan.good_classes(self.table), self.plan.escape_limit
        proba = self.trial(name).proba
        if good is None or limit is None or proba is None:
            return None
        parts = self.held.units % _DECISION_PARTS
        return held_out_decisions(proba, self.held.truth, good, limit, parts)


def compare(
    table: Table,
    plan: Plan | None = None,
    *,
    test: Table | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Try schemes on the same held-out rows, with all tuning inside the folds.

    Parameters
    ----------
    table : Table
        From `read_table`.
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
    names, held = plan.scheme_names(table), hold_out(table, plan, test)
    trials, skipped = {}, {}
    for index, name in enumerate(names):
        told = within(progress, index / len(names), (index + 1) / len(names))
        try:
            trials[name] = tried(name, table, plan, held, told)
        except UserError as error:
            skipped[name] = str(error)
    if not trials:
        raise UserError(skipped[names[0]])
    return _ranked(table, plan, held, {**trials, BASELINE: baseline(table, held)}, skipped)


def rescored(comparison: Comparison, plan: Plan) -> Comparison:
    """The same trials under another metric, positive class or goal. Nothing is fitted."""
    plan.check(comparison.table)
    return _ranked(comparison.table, plan, comparison.held, comparison.trials, comparison.skipped)


def _ranked(
    table: Table, plan: Plan, held: Holdout, trials: dict[str, Trial], skipped: dict[str, str]
) -> Comparison:
    metric, positive = plan.metric_name(table), plan.positive_class(table)
    scorer = ClassScorer(len(held.classes), positive) if table.classes else NumberScorer()
    predictions = {name: trial.predicted for name, trial in trials.items()}
    bootstrap = Bootstrap(scorer, held.truth, predictions, held.units, plan.seed)
    scores = {name: bootstrap.estimates(name) for name in trials}
    merits = {name: merit(metric, scores[name][metric].value) for name in trials}
    candidates = [name for name in plan.scheme_names(table) if name in trials]
    best, *others = sorted(candidates, key=lambda name: -merits[name])
    headline = bootstrap.corrected(best, [best, *others], metric)
    ties = [name for name in others if not bootstrap.beats(best, name, metric)]
    if min(merit(metric, headline.low), merit(metric, headline.high)) <= merits[BASELINE]:
        ties.append(BASELINE)
    trials = {name: trials[name] for name in (best, *others, BASELINE)}
    scores = {name: scores[name] for name in trials}
    return Comparison(table, plan, held, scorer, metric, trials, scores, headline, ties, skipped)
