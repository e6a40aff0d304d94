"""Schemes fitted to each fold and asked about the rows held out of it. No model is kept."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.estimators.held_out import held_out
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.progress import Progress, listening, silent
from pnn_fast.wording import quoted
from pnn_fast.workflow import shell
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.holdout import Holdout, all_of, cross_validation
from pnn_fast.workflow.evaluation.metrics import Answers
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.evaluation.samples import sampled, targets
from pnn_fast.workflow.evaluation.units import Units, find_units
from pnn_fast.workflow.evaluation.yardstick import Boosting
from pnn_fast.workflow.reading import Table
from pnn_fast.workflow.scoring.table_model import TableModel

BASELINE = "baseline"
YARDSTICK = "boosting"

_MAX_SEEN = 2000
_ENOUGH_REPEATS = 300


@dataclass(frozen=True, kw_only=True)
class Trial(Answers):
    """One scheme's answers for the rows of a `Holdout`.

    Attributes
    ----------
    recalled : Answers
        The first fold's answers for `Experiment.seen`, rows that it was trained on.
    fit_seconds : float
        The mean time of one fit.
    cut_offs : ndarray of shape (n_classes,), or None
        Those for a model fitted to all rows, if the metric calls for them.
    spread : ndarray of shape (n,), or None
        For a number, the scheme's own notion of the size of each error.
    """

    recalled: Answers
    fit_seconds: float = 0.0
    cut_offs: Floats | None = None
    spread: Floats | None = None


@dataclass(frozen=True, eq=False)
class Experiment:
    """A table and its held-out rows. A trial is run when it is first asked for, and remembered.

    Attributes
    ----------
    test : Table or None
        The file that `held` comes from, if it is not the table itself.
    row_limits : dict of str to int
        For each scheme that is too costly for the whole table, the size of its sample.
    """

    table: Table
    plan: Plan
    units: Units
    held: Holdout
    test: Table | None = None
    row_limits: dict[str, int] = field(default_factory=dict)
    _trials: dict[str, Trial] = field(default_factory=dict, init=False, repr=False)
    _variants: dict[Any, "Experiment"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, table: Table, plan: Plan, test: Table | None = None) -> "Experiment":
        """Find the units, and hold out the rows of `test` or else folds of the table."""
        units = find_units(table)
        # A key says nothing of a new patient or batch, and a model would lean on it.
        keys = [key for key in units.keys if key in table.features and _only_a_name(table, key)]
        if 0 < len(keys) < table.features.shape[1]:
            table = without_keys(table, keys)
        if test is None:
            return cls(table, plan, units, cross_validation(table, units, plan))
        return cls(table, plan, units, all_of(test, list(table.classes), len(table.y)), test)

    def within_training(self) -> "Experiment":
        """This one; or if it tests on another file, a cross-validation of the training rows."""
        if self.test is None:
            return self
        if "training" not in self._variants:
            held = cross_validation(self.table, self.units, self.plan)
            self._variants["training"] = replace(self, held=held, test=None)
        return self._variants["training"]

    def on_repeats(self) -> "Experiment":
        """The same with rows dealt at random, as if new rows were repeats of known cases."""
        if "repeats" not in self._variants:
            apart = Units(np.arange(len(self.table.y)))
            held = cross_validation(self.table, apart, self.plan, _ENOUGH_REPEATS)
            self._variants["repeats"] = replace(self, units=apart, held=held)
        return self._variants["repeats"]

    def without(self, columns: tuple[str, ...]) -> "Experiment":
        """The same, with these inputs left out."""
        if columns not in self._variants:
            self._variants[columns] = replace(self, table=self.table.without(columns))
        return self._variants[columns]

    def seen(self, name: str) -> Codes:
        """A sample of the rows that the first fold trains a scheme on."""
        rows = self._training_rows(name, self.held.folds[0].train)
        return rows[sampled(targets(self.table)[rows], _MAX_SEEN, np.random.default_rng(0))]

    def trial(self, name: str, progress: Progress = silent) -> Trial:
        if name not in self._trials:
            self._trials[name] = self._baseline() if name == BASELINE else self._run(name, progress)
        return self._trials[name]

    def fitted(self, name: str, rows: Codes | None = None) -> Any:
        """A scheme fitted to the whole table for use, or to some of its rows for a trial."""
        table, plan, for_use = self.table, self.plan, rows is None
        rows, groups = self.training(name, rows)
        features, y = table.features.iloc[rows], table.y[rows]
        with failure_named(name, table):
            if name == YARDSTICK:
                return Boosting(classifies=bool(table.classes)).fit(features, y)
            model = TableModel(
                name, params=dict(plan.params), published=plan.published, checks=for_use
            )
            return model.fit(features, y, groups, table.schema)

    def training(self, name: str, rows: Codes | None = None) -> tuple[Codes, Codes | None]:
        """Those of these rows, or of all, that a scheme is fitted to; and the groups it is told."""
        rows = self._training_rows(name, np.arange(len(self.table.y)) if rows is None else rows)
        told = self.units.related or self.table.options.independent
        return rows, self.units.blocks(rows) if told else None

    def _training_rows(self, name: str, rows: Codes) -> Codes:
        if name not in self.row_limits:
            return rows
        rng = np.random.default_rng(self.plan.seed)
        return rows[sampled(targets(self.table)[rows], self.row_limits[name], rng)]

    def _run(self, name: str, progress: Progress) -> Trial:
        held, times, recalled = self.held, list[float](), list[Floats]()
        n_folds, spreads = len(held.folds), list[Floats]()

        def answer(training: Codes, test: Codes) -> Floats:
            step = f"{name}, fold {len(times) + 1} of {n_folds}" if n_folds > 1 else name
            progress(f"Testing {step}", len(times) / n_folds)
            start = time.perf_counter()
            done = len(times) / n_folds
            with listening(lambda _, share: progress(f"Testing {step}", done + share / n_folds)):
                model = self.fitted(name, training)
            times.append(time.perf_counter() - start)
            if not recalled:
                seen = self.table.features.iloc[self.seen(name)]
                recalled.append(outputs(model, seen, held.classes))
            cases = held.source.features.iloc[test]
            if not held.classes and name != YARDSTICK:
                predicted, spread = model.forecast(model.coded(cases))
                spreads.append(spread[:, 0])
                return predicted[:, 0]
            return outputs(model, cases, held.classes)

        found = answers_of(held_out(answer, held.folds).answers, held.classes)
        seen, seconds = answers_of(recalled[0], held.classes), float(np.mean(times))
        spread = np.concatenate(spreads) if spreads else None
        return Trial(
            found.predicted, found.proba, recalled=seen, fit_seconds=seconds, spread=spread
        )

    def _baseline(self) -> Trial:
        """Always the commonest class, with the classes' shares as probabilities; or the mean."""
        held = self.held
        truth = targets(self.table) if self.test else held.truth
        output = truth.mean()
        if held.classes:
            output = np.bincount(truth, minlength=len(held.classes)) / len(truth)
        found, seen = (
            answers_of(np.broadcast_to(output, (len(rows), *np.shape(output))), held.classes)
            for rows in (held.rows, self.seen(BASELINE))
        )
        return Trial(found.predicted, found.proba, recalled=seen)


@contextmanager
def failure_named(name: str, table: Table) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, MemoryError) as error:
        raise UserError(f"{name} could not be fitted to {table.name}: {error}") from error


def outputs(model: Any, features: pd.DataFrame, classes: list[Any]) -> Floats:
    """Predicted numbers; or probabilities over all `classes`, of which a fold may lack some."""
    if not classes:
        return model.predict(features)
    proba = np.zeros((len(features), len(classes)))
    proba[:, pd.Index(classes).get_indexer(model.classes_)] = model.predict_proba(features)
    return proba


def answers_of(output: NDArray[Any], classes: list[Any]) -> Answers:
    return Answers(output.argmax(axis=1), output) if classes else Answers(output)


def without_keys(table: Table, keys: list[str]) -> Table:
    """The table with these inputs left out as keys, and a note on each."""
    notes = [
        f"Left out {quoted(key)}: it names the groups. To use it, pass {spelled}."
        for key, spelled in ((key, shell.joined(shell.option("feature", key))) for key in keys)
    ]
    ignored = table.ignored | dict.fromkeys(keys, "names the groups")
    return replace(table.without(keys), ignored=ignored, notes=table.notes + notes)


def _only_a_name(table: Table, key: str) -> bool:
    """A number that was not named as a key may be a measurement that happens to act as one."""
    return key not in table.schema.numeric or any(found.column == key for found in table.keys)
