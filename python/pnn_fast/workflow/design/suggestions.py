"""A few recipes to try next: found by a search, or picked from a list."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from pnn_fast.estimators.kept_cases import KeptCases
from pnn_fast.functions.checks import Floats
from pnn_fast.functions.progress import Progress, silent
from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.design.constraints import Constraints
from pnn_fast.workflow.design.prospects import Prospects
from pnn_fast.workflow.design.search import best_recipes
from pnn_fast.workflow.design.specification import Specification
from pnn_fast.workflow.digits import percent
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import ReadOptions, Source, Table, Upload, open_table
from pnn_fast.workflow.reading.layout.rows import read_cases
from pnn_fast.workflow.scoring.any_estimator import loaded
from pnn_fast.workflow.scoring.monitor import UNUSUAL
from pnn_fast.workflow.scoring.table_model import TableModel
from pnn_fast.workflow.scoring.uncertainty import COVERAGE

MAX_RECIPES = 100

_LIKELY = 0.5
_MAX_STARTS = 2000
_SHORTLIST = 2000


@dataclass(frozen=True)
class Suggestions:
    """The result of `suggest`.

    Attributes
    ----------
    targets : tuple of str
    recipes : DataFrame
        The inputs, best first. For candidates, all their columns.
    outlook : DataFrame
        For each recipe, the columns of `predict`, `chance` and, with an aim, `improvement`.
    nearest : DataFrame or None
        For each recipe, the nearest past case, indexed by its position in the training data.
        None if the model holds no cases and none were given.
    cautions, notes : list of str
        What the user must know before trying one, and what was assumed.
    """

    targets: tuple[str, ...]
    recipes: pd.DataFrame
    outlook: pd.DataFrame
    nearest: pd.DataFrame | None
    cautions: list[str]
    notes: list[str]

    @property
    def frame(self) -> pd.DataFrame:
        """All of it, as `pnn-fast suggest` writes it. Past cases are numbered from 1."""
        parts = [self.recipes, self.outlook]
        if self.nearest is not None:
            numbers = pd.Series(self.nearest.index + 1, name="nearest_case")
            parts += [numbers, self.nearest.reset_index(drop=True).add_prefix("nearest_")]
        frame = pd.concat(parts, axis=1)
        # An input may bear the name of an output, and programs look for the outputs by name.
        clashes = frame.columns.duplicated(keep="last")
        return frame.set_axis(frame.columns.where(~clashes, frame.columns + " (input)"), axis=1)


def suggest(
    model: Any,
    want: str | Sequence[str] = (),
    *,
    maximise: str | None = None,
    minimise: str | None = None,
    candidates: Source | pd.DataFrame | None = None,
    constraints: Constraints | None = None,
    count: int = 5,
    coverage: float = COVERAGE,
    among: Table | None = None,
    read_options: ReadOptions | None = None,
    progress: Progress = silent,
) -> Suggestions:
    """Recipes that are likely to meet a specification, or to improve on the best so far.

    Parameters
    ----------
    model : TableModel, or path of a model file
    want : str or list of str
        Each is "TARGET>=X", "TARGET<=X", or "TARGET=LABEL" for a class.
    maximise, minimise : str, optional
        A numeric target. Recipes are then ranked by their expected improvement in it.
    candidates : path, Upload or DataFrame, optional
        Recipes to rank, in place of a search.
    constraints : Constraints, optional
        Ranges, fixed values and sums. Candidates that break them are passed over.
    count : int, default=5
    coverage : float, default=0.9
        The share of outcomes that should lie between `low` and `high`.
    among : Table, optional
        The training table, for the nearest cases. By default, those that the model holds.
    read_options : ReadOptions, optional
        For a file of candidates.
    progress : callable, optional

    Examples
    --------
    >>> X = pd.DataFrame({"sand": range(40), "lime": [3, 1, 4, 2] * 10})
    >>> model = TableModel("ridge").fit(X, (X.sand + 5 * X.lime).rename("strength"))
    >>> limits = Constraints(sums=[(["sand", "lime"], 30)])
    >>> suggest(model, "strength>=45", constraints=limits, count=1).recipes
       sand  lime
    0  26.0   4.0
    """
    model, constraints = _equipped(loaded(model)), constraints or Constraints()
    most = MAX_RECIPES if candidates is None else np.inf
    if not isinstance(count, Integral) or not 1 <= count <= most:
        raise UserError(f"--count must be 1 or more, and in a search at most {MAX_RECIPES}.")
    asked = _specification(model, [want] if isinstance(want, str) else want, maximise, minimise)
    past, scorer = model.past_cases(among), model.scorer(coverage)
    prospects = Prospects.of(model, asked, past)
    if candidates is None:
        rows, notes = _searched(prospects, constraints, past, count, progress)
        recipes = scorer.inputs.frame_of(rows)
    else:
        rows, recipes, notes = _shortlisted(prospects, constraints, candidates, read_options, count)
    order = np.argsort(-prospects.worth(rows), kind="stable")[:count]
    rows, recipes = rows[order], recipes.iloc[order].reset_index(drop=True)
    # A recipe says nothing of a column that the model ignores.
    cases = recipes.reindex(columns=model.feature_names_in_)
    outlook = model.assess(cases, coverage=coverage).frame
    outlook["chance"] = prospects.chance(rows)
    if asked.aim is not None:
        outlook["improvement"] = prospects.improvement(rows)
        notes.append(_to_beat(prospects))
    measured = past and _measured(past, asked)
    nearest = measured and pd.concat([model.nearest(row, measured, 1) for row in rows])
    return Suggestions(model.targets_, recipes, outlook, nearest, _cautions(asked, outlook), notes)


def _equipped(model: Any) -> TableModel:
    if not isinstance(model, TableModel):
        raise UserError(
            f"This model is a {type(model).__name__}, which knows neither its outcome's name nor "
            'the ranges of its inputs. Use one from "pnn-fast train", or a TableModel.'
        )
    if model.extent_ is None or not (model.uncertainty_ or hasattr(model, "classes_")):
        raise UserError("This model was saved without what suggestions need. Train it again.")
    return model


def _specification(
    model: TableModel, wants: Sequence[str], maximise: str | None, minimise: str | None
) -> Specification:
    if not hasattr(model, "classes_"):
        return Specification.of_numbers(wants, model.targets_, maximise, minimise)
    labels = [str(label) for label in model.classes_]
    if maximise is not None or minimise is not None:
        example = quoted(f"{model.target_}={labels[0]}")
        raise UserError(f"A class has no best value to beat. Ask for one, as in {example}.")
    return Specification.of_classes(wants, model.target_, labels)


def _searched(
    prospects: Prospects,
    constraints: Constraints,
    past: KeptCases | None,
    count: int,
    progress: Progress,
) -> tuple[Floats, list[str]]:
    model = prospects.model
    assert model.profile_
    assert model.extent_
    assert model.background_ is not None
    space = constraints.space(model.encoder_.specs_, model.profile_, model.extent_)
    starts = past.rows[:: -(-len(past.rows) // _MAX_STARTS)] if past else model.background_
    rows = best_recipes(prospects.rough.merit, space, starts, count, progress)
    notes = [
        f"{listed([space.names[column] for column in total.columns])} add up to {total.value:g}, "
        "as they did in every past case."
        for total in space.totals[len(constraints.sums) :]
    ]
    if len(rows) < count:
        notes.append(f"The limits leave room for only {counted(len(rows), 'recipe')}.")
    return rows, notes


def _shortlisted(
    prospects: Prospects,
    constraints: Constraints,
    candidates: Source | pd.DataFrame,
    options: ReadOptions | None,
    count: int,
) -> tuple[Floats, pd.DataFrame, list[str]]:
    """The most promising candidates by a rough reckoning, coded and with all their columns."""
    inputs = prospects.model.scorer().inputs
    cases: Any = candidates
    if isinstance(candidates, str | os.PathLike | Upload):
        cases = read_cases(open_table(candidates, options, inputs.schema))
    (batch := inputs.coded(cases)).refuse_faults()
    kept = np.flatnonzero(constraints.kept_by(inputs.specs, batch.codes))
    if not len(kept):
        raise UserError(f"None of the {len(batch.codes):,} candidates keeps the limits on inputs.")
    notes = []
    if n_out := len(batch.codes) - len(kept):
        notes.append(f"Passed over {counted(n_out, 'candidate')} outside the limits on inputs.")
    if len(kept) > count + _SHORTLIST:
        worth = prospects.rough.worth(batch.codes[kept])
        kept = np.sort(kept[np.argsort(-worth)[: count + _SHORTLIST]])
    cells = (
        cases.iloc[kept] if isinstance(cases, pd.DataFrame) else cases.cells.take(kept).to_pandas()
    )
    read = inputs.frame_of(batch.codes[kept])
    return batch.codes[kept], cells.reset_index(drop=True).assign(**read), notes


def _measured(past: KeptCases, asked: Specification) -> KeptCases:
    """The cases in which every outcome that matters is known, if there are any."""
    if past.targets.ndim == 1:
        return past
    needed = asked.bounded + ([] if asked.aim is None else [asked.aim])
    known = ~np.isnan(past.targets[:, needed]).any(axis=1)
    return KeptCases(*(each[known] for each in past)) if known.any() else past


def _to_beat(prospects: Prospects) -> str:
    asked = prospects.asked
    assert asked.aim is not None
    best = f"{quoted(prospects.model.targets_[asked.aim])} of {prospects.best:g}"
    if asked.bounded:
        return f"The improvement is counted from a {best}, the one to beat within your limits."
    return f"The chance is that of beating the best so far, a {best}."


def _cautions(asked: Specification, outlook: pd.DataFrame) -> list[str]:
    found = []
    if (asked.bounded or asked.aim is None) and (best := outlook["chance"].max()) < _LIKELY:
        found.append(
            "No recipe is likely to meet the specification. These come nearest, and the best "
            f"chance is {percent(best)}."
        )
    if odd := (np.flatnonzero(outlook["unusual"] >= UNUSUAL) + 1).tolist():
        which = f"Recipe {odd[0]} is" if len(odd) == 1 else f"Recipes {listed(odd)} are"
        found.append(f"{which} unlike any past case, so the figures are less sure.")
    return found
