"""How the PNN's figures on a table change with one shared width."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from pnn_fast.estimators.category_encoder import CategoryEncoder
from pnn_fast.estimators.column_scaler import ColumnScaler
from pnn_fast.estimators.frame_encoder import FrameEncoder
from pnn_fast.estimators.kernel.grnn import GRNNRegressor
from pnn_fast.functions.checks import Floats
from pnn_fast.functions.progress import Progress, silent
from pnn_fast.functions.sweep import sigma_sweep
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.holdout import Holdout
from pnn_fast.workflow.evaluation.metrics import Answers, NumberMetrics
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.evaluation.samples import sampled, targets
from pnn_fast.workflow.evaluation.trials import Experiment
from pnn_fast.workflow.evaluation.units import Units
from pnn_fast.workflow.reading import Table

SIGMAS = tuple(float(f"{sigma:.2g}") for sigma in np.geomspace(0.01, 10, 31))

_CLASS_METRICS = ("balanced_accuracy", "accuracy", "precision", "recall", "f1")
_MAX_PATTERNS = 5000
"""The work is quadratic, so a larger table is sampled."""


@dataclass(frozen=True)
class Sweep:
    """The result of `sweep`.

    Attributes
    ----------
    curves : DataFrame
        The columns of `sigma_sweep`; for a numeric target `sigma`, `r2`, `mae` and `rmse`.
    protocol : str
        The method, in words.
    """

    table: Table
    units: Units
    curves: pd.DataFrame
    metric: str
    protocol: str

    @property
    def peaks(self) -> pd.DataFrame:
        """The best row of `curves` for each class rule. Picked on its own rows, it flatters."""
        is_loss = self.metric in ("mae", "rmse")
        ranked = self.curves.sort_values(self.metric, ascending=is_loss, kind="stable")
        return ranked.drop_duplicates("priors") if self.table.classes else ranked.head(1)


def sweep(
    table: Table,
    plan: Plan | None = None,
    *,
    sigmas: Sequence[float] | None = None,
    test: Table | None = None,
    progress: Progress = silent,
) -> Sweep:
    """Score both PNNs, or the GRNN, at each sigma, on columns scaled to run from 0 to 1.

    These are the units of `sigma` in the schemes "pnn", "pnn-classical" and "grnn". The other
    arguments are those of `compare`; of the plan, `metric`, `positive` and `seed` matter.
    """
    if len(table.targets) > 1:
        raise UserError("A sweep is for one outcome at a time. Leave the others out (--drop).")
    plan, sigmas = plan or Plan(), SIGMAS if sigmas is None else sigmas
    if not len(sigmas) or not all(0 < sigma < np.inf for sigma in sigmas):
        raise UserError("--sigmas must be one number or more, each finite and above zero.")
    metric = _CLASS_METRICS[0] if table.classes and not plan.metric else plan.metric_name(table)
    if table.classes and metric not in _CLASS_METRICS:
        raise UserError(f"A sweep has no {metric}. Choose from {', '.join(_CLASS_METRICS)}.")
    experiment = Experiment.of(table, plan, test)
    table, units, held = experiment.table, experiment.units, experiment.held
    positive = plan.positive_class(table)
    groups = units.blocks() if units.related else None
    encoder = FrameEncoder().fit(table.features)
    steps = CategoryEncoder(encoder.specs_, table.task), ColumnScaler("minmax", keep_gaps=True)
    scaled, truth = make_pipeline(*steps), targets(table)
    rows = steps[0].fit_transform(encoder.transform(table.features), truth, groups)
    rows = steps[1].fit_transform(rows)
    # A training row must keep the target means that it had no part in.
    features = held.features[list(table.features)]
    queries = scaled.transform(encoder.transform(features)) if test else rows[held.rows]
    kept = sampled(truth, _MAX_PATTERNS, np.random.default_rng(plan.seed))

    protocol = held.protocol
    if not table.classes:
        curves = pd.DataFrame(_grnn_scores(rows, truth, kept, queries, held, sigmas, progress))
    else:
        progress("Trying each sigma", 0.0)
        scored: dict[str, Any] = {"X_test": queries, "y_test": held.truth}
        if test is None:
            scored = {"groups": units.blocks(kept)}
            protocol = "each row predicted from all the others"
            protocol += " outside its group" if units.related else ""
        curves = pd.DataFrame(
            sigma_sweep(rows[kept], truth[kept], sigmas, pos_label=positive, **scored)
        )
    if len(kept) < len(rows):
        protocol += f", with a random {len(kept):,} of the {len(rows):,} rows as patterns"
    return Sweep(table, units, curves, metric, protocol)


def _grnn_scores(
    rows: Floats,
    truth: Floats,
    kept: np.ndarray,
    queries: Floats,
    held: Holdout,
    sigmas: Sequence[float],
    progress: Progress,
) -> list[dict[str, float]]:
    shares = np.split(queries, np.cumsum([len(fold.test) for fold in held.folds])[:-1])
    trainings, metrics = [np.intersect1d(fold.train, kept) for fold in held.folds], NumberMetrics()
    scores = []
    for index, sigma in enumerate(sigmas):
        progress("Trying each sigma", index / len(sigmas))
        predicted = [
            GRNNRegressor(sigma).fit(rows[training], truth[training]).predict(share)
            for training, share in zip(trainings, shares, strict=True)
        ]
        answers = Answers(np.concatenate(predicted))
        found = {name: metrics.measure(name, held.truth, answers).value for name in metrics.names}
        scores.append({"sigma": sigma, **found})
    return scores
