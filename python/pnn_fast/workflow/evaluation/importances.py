"""Which columns a scheme leans on, measured on held-out rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pnn_fast.estimators.held_out import folds_to_fit, held_out
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.progress import Progress, silent
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.cut_offs import with_cut_offs
from pnn_fast.workflow.evaluation.intervals import Measure, Sampling
from pnn_fast.workflow.evaluation.samples import sampled
from pnn_fast.workflow.evaluation.trials import answers_of, outputs

MAX_COLUMNS = 200
"""In wider tables neighbouring columns stand in for each other, and no single one matters."""

_MAX_FOLDS = 3
_MIN_ROWS, _MAX_ROWS = 100, 1000
_MAX_CELLS = 400_000
"""Each column is shuffled in a copy of all the columns, so a wide table gets fewer rows."""


def importance(
    comparison: Comparison, name: str | None = None, progress: Progress = silent
) -> pd.DataFrame | None:
    """How much worse the held-out metric gets when one column is shuffled.

    The first folds are fitted again for this. Returns a row for each column, the most important
    first, with the loss as `mean` and its 95% interval as `low` and `high`; or None for a table of
    more than `MAX_COLUMNS` columns.
    """
    held, name, columns = (
        comparison.held,
        name or comparison.best,
        comparison.table.features.columns,
    )
    if len(columns) > MAX_COLUMNS:
        return None
    rng = np.random.default_rng(comparison.plan.seed)
    n_rows = int(np.clip(_MAX_CELLS // len(columns) ** 2, _MIN_ROWS, _MAX_ROWS))
    folds = folds_to_fit(held.folds[:_MAX_FOLDS], enough=n_rows // 4)
    places = sampled(held.truth[: sum(len(fold.test) for fold in folds)], n_rows, rng)
    folds = folds_to_fit((train, np.intersect1d(test, held.rows[places])) for train, test in folds)
    features = held.source.features[columns]

    def answer(training: Codes, test: Codes) -> Floats:
        """Shape (rows, 1 + columns, ...): intact, then with each column taken from other rows."""
        progress("Weighing the columns", 0.0)
        model, copies = comparison.experiment.fitted(name, training), 1 + len(columns)
        stacked = {}
        for index, column in enumerate(columns):
            rows = np.tile(test[:, None], copies)
            rows[:, 1 + index] = rng.choice(held.rows, len(test))
            stacked[column] = features[column].array[rows.ravel()]
        found = outputs(model, pd.DataFrame(stacked), held.classes)
        return found.reshape(len(test), copies, *found.shape[1:])

    rows, found, _ = held_out(answer, folds)
    places = pd.Index(held.rows).get_indexer(rows)
    sampling = Sampling(np.unique(held.units[places], return_inverse=True)[1])

    def measure(output: Floats) -> Measure:
        answers = answers_of(output, held.classes)
        if (cut_offs := comparison.trial(name).cut_offs) is not None:
            answers = replace(answers, predicted=with_cut_offs(output, cut_offs))
        return comparison.metrics.measure(comparison.metric, held.truth[places], answers)

    intact, *shuffled = map(measure, found.swapaxes(0, 1))
    leads = [sampling.lead(intact, each) for each in shuffled]
    losses = pd.DataFrame(map(vars, leads), columns).rename(columns={"value": "mean"})
    return losses.sort_values("mean", ascending=False, kind="stable")
