"""A scheme that is too costly for a table is sampled or skipped, and the result says so."""

import numpy as np
import pandas as pd
import pytest

from pnn_fast import list_schemes
from pnn_fast.workflow import Plan, TableModel, compare, final_model
from pnn_fast.workflow.evaluation import costs
from pnn_fast.workflow.reporting import wording
from tests.cases import parts, table_of


@pytest.fixture
def fits(monkeypatch):
    """The scheme and the number of rows of each fit."""
    seen, fit = [], TableModel.fit

    def counted(model, X, *more):
        seen.append((model.scheme, len(X)))
        return fit(model, X, *more)

    monkeypatch.setattr(TableModel, "fit", counted)
    return seen


def test_an_ordinary_table_is_given_whole_to_every_scheme(rng):
    table = table_of(pd.DataFrame(rng.normal(size=(1000, 20))).add_prefix("x").join(parts(1000)))
    assert {costs.affordable_rows(name, table) for name in (*list_schemes(), "boosting")} == {1000}


def test_a_costly_scheme_is_trained_on_a_stated_sample_unless_it_is_alone(fits, monkeypatch):
    monkeypatch.setattr(costs, "_MICROSECONDS", 25_000)
    table = table_of(parts(600))
    result = compare(table, Plan(("logit", "forest"), folds=2))
    final_model(result, "forest")
    assert {rows for name, rows in fits if name == "forest"} == {233}
    assert "forest was trained on a sample of 233 rows" in wording.method(result)
    compare(table, Plan(("forest",), folds=2))
    assert fits[-1] == ("forest", 300)


def test_a_scheme_that_no_sample_suits_is_skipped_before_any_work(rng, fits):
    table = table_of(pd.DataFrame(np.round(rng.normal(size=(40, 150)), 2)).add_prefix("x"))
    result = compare(table, Plan(("ito-sgtm", "ridge"), folds=2))
    assert "too long" in result.skipped["ito-sgtm"]
    assert {name for name, _ in fits} == {"ridge"}
