import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from pnn_fast.estimators.frames import MAX_CATEGORIES, FrameEncoder

NAN = np.nan
CELLS = {
    "dose": [1.5, None, 3.0, 4.0],
    "count": [1, 2, None, 4],
    "smoker": [True, False, True, None],
    "day": [date(1970, 1, 2), None, date(1970, 1, 1), date(1969, 12, 31)],
    "moment": [datetime(1970, 1, 1, 0, 1), datetime(1970, 1, 1), None, datetime(1970, 1, 1)],
    "wait": [timedelta(minutes=1), timedelta(0), timedelta(0), None],
    "price": [Decimal("0.5"), None, Decimal("1.0"), Decimal("2.0")],
    "site": ["b", "a", "c", None],
    "sex": ["f", "m ", None, "m"],
}
MATRIX = [
    [1.5, 1, 1, 86400, 60, 60, 0.5, 0, 1, 0, 0],
    [NAN, 2, 0, NAN, 0, 0, NAN, 1, 0, 0, 1],
    [3, NAN, 1, 0, NAN, 0, 1, 0, 0, 1, NAN],
    [4, 4, NAN, -86400, 0, NAN, 2, NAN, NAN, NAN, 1],
]
CONTAINERS = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "pandas nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "pandas categories": lambda cells: pd.DataFrame(cells).astype({"site": "category"}),
    "pandas on Arrow": lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.DataFrame,
    "Polars categories": lambda cells: pl.DataFrame(cells).cast({"site": pl.Categorical}),
    "Arrow": pa.table,
    "Arrow dictionary": lambda cells: pa.table(
        cells | {"site": pa.array(cells["site"]).dictionary_encode()}
    ),
    "objects": lambda cells: pd.DataFrame(cells).to_numpy(),
    "lists": lambda cells: list(zip(*cells.values(), strict=True)),
}


@parametrize_with_checks([FrameEncoder()])
def test_follows_the_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_matrix(container):
    assert_array_equal(FrameEncoder().fit_transform(CONTAINERS[container](CELLS)), MATRIX)


def test_outputs_are_named_and_traced_to_their_columns():
    encoder = FrameEncoder().fit(pd.DataFrame(CELLS)[["site", "dose", "sex"]])
    assert list(encoder.get_feature_names_out()) == ["site=a", "site=b", "site=c", "dose", "sex=m"]
    assert_array_equal(encoder.sources, [0, 0, 0, 1, 2])


@pytest.mark.parametrize("n_gaps", [0, 5])
def test_an_unseen_category_is_a_gap(n_gaps):
    encoder = FrameEncoder().fit(pd.DataFrame({"site": ["a", "b", "c"] + [None] * n_gaps}))
    unseen, gap = encoder.transform(pd.DataFrame({"site": ["z", None]}))
    assert_array_equal(unseen, gap)
    assert_array_equal(gap, [1, 0, 0, 0] if n_gaps else [NAN] * 3)


def test_a_batch_is_read_by_the_training_types_not_its_own():
    train = pd.DataFrame({"code": pd.Categorical([1, 2, 3]), "dose": [1.0, 2.0, 3.0]})
    batch = pd.DataFrame({"code": [2.0, NAN], "dose": ["7", None]})
    assert_array_equal(FrameEncoder().fit(train).transform(batch), [[0, 1, 0, 7], [NAN] * 4])


def test_ids_and_free_text_are_ignored_and_not_kept():
    rows = range(40)
    table = pd.DataFrame(
        {"id": [f"{i:04}" for i in rows], "note": [f"seen {i // 1.5}" for i in rows], "x": rows}
    )
    encoder = FrameEncoder().fit(table)
    assert encoder.categories_ == [[], [], []]
    assert_array_equal(encoder.transform(table), table[["x"]])
    with pytest.raises(ValueError, match=r"'id', 'note'.* IDs or free text"):
        FrameEncoder().fit(table[["id", "note"]])


def test_a_stray_word_does_not_turn_measurements_into_ids():
    table = pd.DataFrame({"x": [*map(str, np.arange(30) / 4), "?"]})
    assert_array_equal(FrameEncoder().fit_transform(table)[:, 0], [*np.arange(30) / 4, NAN])


def test_only_the_most_common_categories_get_a_column():
    sites = [f"s{i}" for i in range(300)] * 3 + ["s299"]
    (kept,) = FrameEncoder().fit(pd.DataFrame({"site": sites})).categories_
    assert len(kept) == MAX_CATEGORIES + 1
    assert "s299" in kept


@pytest.mark.parametrize(
    ("cell", "message"), [("high", "'dose'.*'high'"), (np.inf, "infinity.*'dose'")]
)
def test_a_bad_cell_is_an_error_that_names_its_column(cell, message):
    encoder = FrameEncoder().fit(pd.DataFrame({"site": ["a", "b", "c"], "dose": [1, 2, 3]}))
    with pytest.raises(ValueError, match=message):
        encoder.transform(pd.DataFrame({"site": ["a"], "dose": [cell]}))


def test_needs_no_frame_library():
    code = (
        "import sys; sys.modules.update(pandas=None, polars=None, pyarrow=None)\n"
        "from pnn_fast.estimators.frames import FrameEncoder\n"
        "assert FrameEncoder().fit_transform([[1, 'a'], [2, 'b']]).shape == (2, 2)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
