"""Several numeric targets, each with a fitted scheme of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pnn_fast.columns import CodedRows
from pnn_fast.estimators.kept_cases import KeptCases, kept_cases
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.scoring.scorer import width_of
from pnn_fast.workflow.scoring.uncertainty import Forecast


@dataclass(frozen=True)
class PerTarget:
    """For each target, its estimator and the positions of the training rows that had it."""

    estimators: list[Any]
    positions: list[Codes]

    @property
    def n_features_in_(self) -> int:
        return max(map(width_of, self.estimators))

    def predict(self, rows: CodedRows) -> Floats:
        return np.column_stack([estimator.predict(rows) for estimator in self.estimators])

    def kept_cases(self) -> KeptCases | None:
        """The cases that any of the estimators holds. A target that none holds is NaN."""
        found = {
            target: cases._replace(positions=self.positions[target][cases.positions])
            for target, cases in enumerate(map(kept_cases, self.estimators))
            if cases
        }
        if not found:
            return None
        positions, first = np.unique(
            np.concatenate([cases.positions for cases in found.values()]), return_index=True
        )
        targets = np.full((len(positions), len(self.estimators)), np.nan)
        for target, cases in found.items():
            targets[positions.searchsorted(cases.positions), target] = cases.targets
        rows = np.vstack([cases.rows for cases in found.values()])
        return KeptCases(positions, rows[first], targets)


def own_forecast(estimator: Any, rows: CodedRows) -> Forecast:
    """A fitted scheme's predictions, with its own notion of their spread if it has one."""
    if isinstance(estimator, PerTarget):
        parts = (own_forecast(each, rows) for each in estimator.estimators)
        return Forecast(*map(np.hstack, zip(*parts, strict=True)))
    if not hasattr(estimator, "predict_with_interval"):
        predicted = np.reshape(estimator.predict(rows), (len(rows), 1)).astype(float)
        return Forecast(predicted, np.ones_like(predicted))
    predicted, ends = estimator.predict_with_interval(rows)
    # A fit to a handful of rows may have no interval, and a constant has one of no width.
    return Forecast(predicted[:, None], np.nan_to_num(np.diff(ends), nan=1).clip(1e-150))
