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

from pnn_fast.estimators.frame_encoder import FrameEncoder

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
    [1.5, 1, 1, 86400, 60, 60, 0.5, 1, 0],
    [NAN, 2, 0, NAN, 0, 0, NAN, 0, 1],
    [3, NAN, 1, 0, NAN, 0, 1, 2, NAN],
    [4, 4, NAN, -86400, 0, NAN, 2, NAN, 1],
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


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_specs_and_codes(container, copies):
    table = CONTAINERS[container]({name: cells * copies for name, cells in CELLS.items()})
    encoder = FrameEncoder().fit(table)
    assert_array_equal(encoder.transform(table), MATRIX * copies)
    forms = [spec.form for spec in encoder.specs_[1:6]]
    assert forms == ["plain", "boolean", "date", "date", "duration"]


def test_a_batch_is_read_by_the_training_types_not_its_own():
    train = pd.DataFrame({"code": pd.Categorical([1, 2, 3]), "dose": [1.0, 2.0, 3.0]})
    batch = pd.DataFrame({"code": [2.0, 9.0], "dose": ["7", None]})
    assert_array_equal(FrameEncoder().fit(train).transform(batch), [[1, 7], [NAN, NAN]])


def test_ids_and_free_text_are_ignored_and_not_kept():
    rows = range(40)
    table = pd.DataFrame(
        {"id": [f"{i:04}" for i in rows], "note": [f"seen {i // 1.5}" for i in rows], "x": rows}
    )
    encoder = FrameEncoder().fit(table)
    assert encoder.categories_ == [[], [], []]
    assert_array_equal(encoder.transform(table), table.assign(id=0, note=0))
    with pytest.raises(ValueError, match=r'"id", "note".* IDs or free text'):
        FrameEncoder().fit(table[["id", "note"]])


def test_lists_and_records_are_read_as_their_text():
    cells = {"x": range(40), "list": [[1, 2], [3]] * 20, "record": [{"a": 1}, {"a": 2}] * 20}
    for container in pd.DataFrame, pl.DataFrame:
        assert_array_equal(FrameEncoder().fit_transform(container(cells))[:2], [[0] * 3, [1] * 3])


def test_a_stray_word_does_not_turn_measurements_into_ids():
    table = pd.DataFrame({"x": [*map(str, np.arange(50) / 4), "lost"]})
    assert_array_equal(FrameEncoder().fit_transform(table)[:, 0], [*np.arange(50) / 4, NAN])


def test_every_category_is_kept_whatever_the_order_of_the_rows():
    table = pd.DataFrame({"site": [f"s{i}" for i in range(1500)] * 3})
    (kept,) = FrameEncoder().fit(table).categories_
    assert len(kept) == 1500
    assert FrameEncoder().fit(table[::-1]).categories_ == [kept]


@pytest.mark.parametrize(
    ("cell", "message"), [("high", 'row 0, column "dose": "high"'), (np.inf, '"dose": .* infinity')]
)
def test_a_bad_cell_is_an_error_that_names_its_column(cell, message):
    encoder = FrameEncoder().fit(pd.DataFrame({"site": ["a", "b", "c"], "dose": [1, 2, 3]}))
    with pytest.raises(ValueError, match=message):
        encoder.transform(pd.DataFrame({"site": ["a"], "dose": [cell]}))


def test_needs_no_frame_library():
    code = (
        "import sys; sys.modules.update(pandas=None, polars=None, pyarrow=None)\n"
        "from pnn_fast.estimators.frame_encoder import FrameEncoder\n"
        "assert FrameEncoder().fit_transform([[1, 'a'], [2, 'b']]).shape == (2, 2)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
