"""What a trained model expects of recipes, measured against a specification."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pnn_fast.columns import CodedRows
from pnn_fast.estimators.kept_cases import KeptCases
from pnn_fast.functions.checks import Floats
from pnn_fast.workflow.design.outlook import Outlook
from pnn_fast.workflow.design.specification import Specification
from pnn_fast.workflow.scoring.table_model import TableModel

_FEW_ERRORS = 48
_HOMING = 0.02
"""Of two recipes that are about as promising, the one nearer to past cases is preferred."""
_UNUSUAL = 0.1
"""A recipe that will be flagged as unusual must be this much more promising."""
_HOPELESS = 1e-3


@dataclass(frozen=True)
class Prospects:
    """Chances and merits of coded rows. `best` is the outcome to beat, if there is an aim."""

    model: TableModel
    asked: Specification
    outlook: Outlook | None
    best: float | None

    @classmethod
    def of(cls, model: TableModel, asked: Specification, past: KeptCases | None) -> "Prospects":
        outlook = Outlook.of(model.uncertainty_.errors) if model.uncertainty_ else None
        return cls(model, asked, outlook, _best_so_far(model, asked, past))

    @cached_property
    def rough(self) -> "Prospects":
        """The same from fewer past errors, for going through many rows."""
        return replace(self, outlook=self.outlook and self.outlook.thinned(_FEW_ERRORS))

    def chance(self, rows: Floats) -> Floats:
        """Of meeting the specification; or if that is only an aim, of beating the best so far."""
        asked = self.asked
        if self.best is not None and not asked.bounded:
            asked = asked.beating(self.best)
        return np.exp(replace(self, asked=asked, best=None)._logs(rows)[0])

    def improvement(self, rows: Floats) -> Floats:
        """The expected gain on the best so far, in the unit of the aim."""
        return np.exp(self._logs(rows)[0])

    def worth(self, rows: Floats, distances: Floats | None = None) -> Floats:
        """What ranks recipes: the log of the improvement if there is an aim, or of the chance.

        Among hopeless recipes that would favour the least known, so those go by their shortfall.
        """
        return np.logaddexp(*self._logs(rows, distances))

    def merit(self, rows: Floats) -> Floats:
        """What a search follows. Far from past cases a model's chances are least to be trusted."""
        monitor = self.model.monitor_
        assert monitor
        distances = monitor.distances(rows)
        remoteness = monitor.remoteness(distances)
        unusual = (remoteness >= 1) | monitor.profile.check(rows, np.isnan(rows))[0]
        doubt = _HOMING * remoteness + (remoteness - 1).clip(0) + _UNUSUAL * unusual
        return self.worth(rows, distances) - doubt

    def _logs(self, rows: Floats, distances: Floats | None = None) -> tuple[Floats, Any]:
        """The log of the improvement or the chance, and a floor that falls with the shortfall."""
        asked, uncertainty = self.asked, self.model.uncertainty_
        coded = CodedRows(rows, self.model.encoder_.specs_)
        if self.outlook is None or uncertainty is None:
            proba = self.model.scorer().estimate(coded)[1]
            assert proba is not None
            return np.log(proba[:, asked.label].astype(float).clip(1e-300)), -np.inf
        predicted, spread = self.model.forecast(coded, distances)
        logs = self.outlook.log_worth(predicted, spread, asked, self.best)
        if not asked.bounded:
            return logs, -np.inf
        units = np.maximum(uncertainty.guessing, np.finfo(float).tiny)
        floor = np.log(_HOPELESS * (1 if asked.aim is None else units[asked.aim]))
        goal = asked if self.best is None else asked.beating(self.best)
        shortfall = np.maximum(goal.low - predicted, predicted - goal.high).clip(0)
        return logs, floor - (shortfall / units).sum(axis=1)


def _best_so_far(model: TableModel, asked: Specification, past: KeptCases | None) -> float | None:
    """The best outcome among the past cases that met the bounds, or the worst if none did."""
    if asked.aim is None:
        return None
    assert model.extent_
    assert model.background_ is not None
    worst, best = (model.extent_.lowest, model.extent_.highest)[:: asked.direction]
    if not asked.bounded:
        return float(best[asked.aim])
    if past is None:  # Predictions for typical rows stand in for the cases that are not at hand.
        outcomes = model.forecast(CodedRows(model.background_, model.encoder_.specs_)).predicted
    else:
        outcomes = past.targets.reshape(len(past.rows), -1)
        if (unkept := np.isnan(outcomes).all(axis=0)).any():  # as by a ridge, beside a PNN
            predicted = model.forecast(CodedRows(past.rows, model.encoder_.specs_)).predicted
            outcomes = np.where(unkept, predicted, outcomes)
    met = ((outcomes >= asked.low) & (outcomes <= asked.high))[:, asked.bounded].all(axis=1)
    values = np.append(outcomes[met, asked.aim], worst[asked.aim])
    return float(asked.direction * np.nanmax(asked.direction * values))
