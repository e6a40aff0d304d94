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
from pnn_fast.functions.sweep import sigma_sweep
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.holdout import Holdout, dealt, hold_out, sampled, targets
from pnn_fast.workflow.evaluation.metrics import NumberScorer, plain_scores
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.progress import Progress, silent
from pnn_fast.workflow.reading import Table

SIGMAS = tuple(float(f"{sigma:.2g}") for sigma in np.geomspace(0.01, 10, 31))

_MAX_PATTERNS = 5000
"""The work is quadratic, so a larger table is sampled."""


@dataclass(frozen=True)
class Sweep:
    """The result of `sweep`.

    Attributes
    ----------
    curves : DataFrame
        The columns of `sigma_sweep`; for a numeric target `sigma`, `r2` and `mae`.
    protocol : str
        The method, in words.
    """

    table: Table
    curves: pd.DataFrame
    metric: str
    protocol: str

    @property
    def peaks(self) -> pd.DataFrame:
        """The best row of `curves` for each class rule. Picked on its own rows, it flatters."""
        ranked = self.curves.sort_values(self.metric, ascending=self.metric == "mae", kind="stable")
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
    plan, sigmas = plan or Plan(), SIGMAS if sigmas is None else sigmas
    if not len(sigmas) or not all(0 < sigma < np.inf for sigma in sigmas):
        raise UserError("--sigmas must be one number or more, each finite and above zero.")
    metric, held = plan.metric_name(table), hold_out(table, plan, test)
    positive = plan.positive_class(table)
    encoder = FrameEncoder().fit(table.features)
    steps = CategoryEncoder(encoder.specs_, table.task), ColumnScaler("minmax", keep_gaps=True)
    scaled, truth = make_pipeline(*steps), targets(table)
    rows = steps[0].fit_transform(encoder.transform(table.features), truth, table.groups)
    rows = steps[1].fit_transform(rows)
    # A training row must keep the target means that it had no part in.
    queries = scaled.transform(encoder.transform(held.features)) if test else rows[held.rows]
    kept = sampled(truth, _MAX_PATTERNS, np.random.default_rng(plan.seed))

    protocol = held.protocol
    if not table.classes:
        curves = pd.DataFrame(_grnn_scores(rows, truth, kept, queries, held, sigmas, progress))
    else:
        progress("Trying each sigma", 0.0)
        scored: dict[str, Any] = {"X_test": queries, "y_test": held.truth}
        if test is None:
            scored = {"groups": dealt(table, plan).groups[kept]}
            protocol = "each row predicted from all the others"
            protocol += f' outside its group of "{table.group}"' if table.group else ""
        curves = pd.DataFrame(
            sigma_sweep(rows[kept], truth[kept], sigmas, pos_label=positive, **scored)
        )
    if len(kept) < len(rows):
        protocol += f", with a random {len(kept):,} of the {len(rows):,} rows as patterns"
    return Sweep(table, curves, metric, protocol)


def _grnn_scores(
    rows: Floats,
    truth: Floats,
    kept: np.ndarray,
    queries: Floats,
    held: Holdout,
    sigmas: Sequence[float],
    progress: Progress,
) -> list[dict[str, float]]:
    folds = [(np.intersect1d(training, kept), share) for training, share in held.folds]
    scores = []
    for index, sigma in enumerate(sigmas):
        progress("Trying each sigma", index / len(sigmas))
        predicted = [
            GRNNRegressor(sigma).fit(rows[training], truth[training]).predict(queries[share])
            for training, share in folds
        ]
        found = plain_scores(NumberScorer(), held.truth, np.concatenate(predicted))
        scores.append({"sigma": sigma, **found})
    return scores
