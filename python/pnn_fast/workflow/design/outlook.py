"""How likely a recipe is to meet a specification, and by how much it may beat the best so far.

A recipe's outcomes are taken to be its predictions, plus its spread times one of the model's past
errors on held-out rows. All targets' errors come from one row, so they stay correlated. Each error
is blurred by a logistic kernel, whose tails tell a search which way to go when no recipe is close.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_expit, logsumexp

from pnn_fast.functions.checks import Floats
from pnn_fast.functions.memory import blocks
from pnn_fast.workflow.design.specification import Specification

_BLUR = 0.4
"""Times the errors' mean size and n ** -0.2: about half of Silverman's width for a density."""
_TINY = 1e-100


@dataclass(frozen=True)
class Outlook:
    """A model's held-out errors, (m, n_targets) with no gaps, and each target's blur."""

    errors: Floats
    blur: Floats

    @classmethod
    def of(cls, errors: Floats) -> Self:
        """From errors in units of the spread. A missing one is borrowed from another row."""
        filled, rng = errors.copy(), np.random.default_rng(0)
        for column in filled.T:
            gaps = np.isnan(column)
            column[gaps] = rng.choice(column[~gaps], gaps.sum())
        return cls(filled, _BLUR * abs(filled).mean(axis=0) * len(filled) ** -0.2)

    def thinned(self, size: int) -> Self:
        """At most `size` of the errors, evenly spaced along their main direction."""
        if len(self.errors) <= size:
            return self
        scaled = self.errors / np.maximum(self.blur, _TINY)
        order = np.argsort(scaled @ np.linalg.eigh(scaled.T @ scaled)[1][:, -1])
        return self.of(self.errors[order[(np.arange(size) * 2 + 1) * len(order) // (2 * size)]])

    def log_worth(
        self, prediction: Floats, spread: Floats, asked: Specification, best: float | None = None
    ) -> Floats:
        """The log of the chance of meeting every bound, for arguments of shape (n, n_targets).

        Given `best`, of the expected gain on it in the aim. Missing a bound counts as no gain.
        """
        means = np.empty(len(prediction))
        for batch in blocks(len(prediction), self.errors.size):
            outcomes = prediction[batch].T[:, :, None] + (
                spread[batch].T[:, :, None] * self.errors.T[:, None]
            )
            widths = np.maximum(spread[batch] * self.blur, _TINY).T[:, :, None]
            logs = np.zeros(outcomes.shape[1:])
            for target in asked.bounded:
                low, high = asked.low[target], asked.high[target]
                logs += _log_within(outcomes[target], widths[target], low, high)
            if best is not None:
                lead = asked.direction * (outcomes[asked.aim] - best)
                logs += _log_gain(lead, widths[asked.aim])
            means[batch] = logsumexp(logs, axis=1) - np.log(len(self.errors))
        return means


def _log_within(centres: Floats, widths: Floats, low: float, high: float) -> Floats:
    """F(b) - F(a) = F(b) F(-a) (1 - exp(a - b)) for the logistic F, which loses no digits."""
    logs = np.log(-np.expm1((low - high) / widths))
    if np.isfinite(low):
        logs = logs + log_expit((centres - low) / widths)
    if np.isfinite(high):
        logs = logs + log_expit((high - centres) / widths)
    return logs


def _log_gain(lead: Floats, widths: Floats) -> Floats:
    """The mean of a logistic variable's positive part is its width times a softplus."""
    z = lead / widths
    far = np.minimum(z + 30, 0)  # Down there the softplus is exp(z), and would underflow.
    return np.log(widths * np.logaddexp(0, z - far)) + far
