"""From the engine's kernel sums to densities."""

import numpy as np
from scipy.special import gammaln

from pnn_fast.estimators.kernel.model import KernelModel
from pnn_fast.functions.checks import Floats


def log_densities(model: KernelModel, rows: Floats, log_totals: Floats) -> Floats:
    """Turn the engine's `log_total` of `rows`, shape (m,), into log densities.

    Each is a density in the columns that the row has and the model uses.
    """
    used = np.isfinite(model.sigma_)
    log_widths = np.log(model.sigma_, where=used, out=np.zeros(len(used)))
    log_volumes = _log_unit_volumes(model.kernel_, used.sum())
    whole = np.log(model.pattern_weights_.sum()) + log_widths.sum() + log_volumes[-1]
    densities = log_totals - log_totals.dtype.type(whole)
    if np.isnan(rows.min()):
        gaps = np.isnan(rows)
        gaps &= used
        densities += np.einsum("ij,j->i", gaps, log_widths)
        densities += log_volumes[-1] - log_volumes[-1 - gaps.sum(axis=1)]
    return densities


def _log_unit_volumes(kernel: str, n_columns: int) -> Floats:
    """The log of the kernel's integral at unit width, in 0, 1, ... `n_columns` dimensions."""
    d = np.arange(n_columns + 1)
    if kernel == "laplacian":
        return d * np.log(2)
    gaussian = d * np.log(np.pi) / 2
    return gaussian if kernel == "gaussian" else gaussian + gammaln(d + 1) - gammaln(d / 2 + 1)
