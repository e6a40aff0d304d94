"""Streaming loses no row, changes no text, and knows where each row came from."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pnn_fast.columns import ColumnSpec
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import (
    ReadOptions,
    Schema,
    Upload,
    open_table,
    read_table,
)
from pnn_fast.workflow.reading.formats import delimited

MASS = ColumnSpec("mass")
NAMED = Schema(("id", "mass", "kind", "y"), ("mass", "kind"), ("mass",), "y", header=True)
UNNAMED = Schema(
    ("column_1", "column_2", "column_3", "column_4"),
    ("column_2", "column_3"),
    ("column_2",),
    "column_4",
    header=False,
)


def opened(text, schema=None, **options):
    return open_table(Upload("new.csv", text.encode()), ReadOptions(**options), schema)


def streamed(file):
    return [
        (int(row), list(cells.values()))
        for batch in file.batches()
        for row, cells in zip(batch.rows, batch.cells.to_pylist(), strict=True)
    ]


@pytest.mark.parametrize("last", ["c", '"c"'], ids=["by Arrow", "in Python"])
def test_runs_of_spaces_and_tabs_split_cells_once(last):
    file = opened(f"x y\n  1   a \n\n2\t b\t\n3 {last}\n")
    assert streamed(file) == [(2, ["1", "a"]), (4, ["2", "b"]), (5, ["3", "c"])]


def test_a_quote_inside_a_cell_is_only_a_character():
    file = opened('size,y\n5" pipe,a\n"two\nlines",b\n6" pipe,a\n')
    assert streamed(file) == [
        (2, ['5" pipe', "a"]),
        (3, ["two\nlines", "b"]),
        (5, ['6" pipe', "a"]),
    ]


def test_line_breaks_and_rows_with_only_an_id_need_no_slow_parser(monkeypatch):
    monkeypatch.delattr(delimited, "batch_of_rows")
    file = opened('id,mass,kind\n"a\n\n""b""",1,x\n\n2,,\n3,4,y\n', NAMED)
    (batch,) = file.batches(NAMED.features, [MASS])
    assert (batch.rows.tolist(), batch.skipped) == ([2, 6, 7], {"empty": [5]})


def test_text_is_verbatim_and_pieces_can_be_pickled():
    (piece,) = opened("id,mass\n007,1.50\n12345678901234567890,2\nNA,\n").pieces()
    (batch,) = pickle.loads(pickle.dumps(piece)).batches(specs=[MASS])
    assert batch.cells.to_pydict() == {
        "id": ["007", "12345678901234567890", "NA"],
        "mass": [1.5, 2.0, None],
    }


def test_ragged_rows_and_bad_cells_keep_their_place():
    text = "Title\nid,mass,kind,y\n1,2.5,a,\n2,3\n\n3,1,5,a,\n4,heavy,b,\n5,inf,b,\n6,1,a,\n"
    (batch,) = opened(text, NAMED).batches(NAMED.features, [MASS])
    assert batch.rows.tolist() == [3, 4, 6, 7, 8, 9]
    assert batch.faults == {1: "it has 2 cells for 4 columns", 2: "it has 5 cells for 4 columns"}
    assert np.flatnonzero(np.isinf(batch.codes(MASS))).tolist() == [3, 4]
    assert batch.where(3, "mass") == 'new.csv, row 7, column "mass"'
    assert batch.why_bad([3], MASS) == ['"heavy" is not a number']


def test_a_row_with_only_its_id_is_still_a_row():
    (batch,) = opened("id,mass,kind\n1,2,a\n2,,\n,,\n", NAMED).batches(NAMED.features, [MASS])
    assert batch.rows.tolist() == [2, 3]


def test_a_first_case_that_is_all_words_is_not_taken_for_units():
    (batch,) = opened("mass,kind\npending,c\n1,a\n2,a\n3,a\n4,a\n", NAMED).batches()
    assert np.isinf(batch.codes(MASS)).tolist() == [True, False, False, False, False]


@pytest.mark.parametrize(
    ("text", "schema"),
    [
        ("kind,mass\nred,2.5\n", NAMED),
        ("KIND ;extra;Mass\nred;7;2,5", NAMED),
        ("New cases\n\nmass\tkind\n2.5\tred\n", NAMED),
        ("P1,2.5,red,Pass\n", UNNAMED),
        ("P1;2,5;red;\n", UNNAMED),
        ("P1  2.5  red\n", UNNAMED),
        ("2.5,red\n", UNNAMED),
        ("column_3,column_2\nred,2.5\n", UNNAMED),
        ("weight,colour\n2.5,red\n", UNNAMED),
    ],
)
def test_one_new_case_is_read_by_the_hints(text, schema):
    (batch,) = opened(text, schema).batches()
    mass, kind = schema.features
    assert batch.codes(ColumnSpec(mass)).tolist() == [2.5]
    assert batch.codes(ColumnSpec(kind, "category", ("blue", "red"))).tolist() == [1]


@pytest.mark.parametrize(
    ("past", "options", "new", "mass"),
    [
        ("mass;y\n1.250;a\n2.500;b\n", {"decimal": "."}, "mass;y\n1.750;a\n", 1.75),
        ("mass\ty\n500\ta\n9.000\tb\n", {"decimal": ","}, "mass\ty\n1.750\ta\n", 1750),
        ("mass\ty\n500\ta\n9.000\tb\n", {"decimal": ","}, "mass\ty\n1.75\ta\n", 1.75),
        ("mass\ty\n0,5\ta\n9,25\tb\n", {}, "mass\ty\n1,750\ta\n", 1.75),
        ("mass;y\n0,5;a\n9,25;b\n", {}, "mass,y\n1.750,a\n", 1.75),
        ("mass:y\n1:a\n2:b\n", {"delimiter": ":"}, "mass:y\n7:a\n", 7),
    ],
)
def test_what_settled_a_doubt_in_training_settles_it_for_new_cases(past, options, new, mass):
    schema = read_table(Upload("past.csv", past.encode()), ReadOptions(**options)).schema
    (batch,) = opened(new, schema).batches()
    assert batch.codes(MASS).tolist() == [mass]


def test_new_cases_are_in_the_code_page_of_the_past_ones_or_in_utf8():
    past = Upload("past.csv", "kind,y\nsüß,a\nroh,b\n".encode("mac_roman"))
    schema = read_table(past, ReadOptions(encoding="mac_roman")).schema
    for encoding in "mac_roman", "utf-8", "utf-16":
        file = open_table(Upload("new.csv", "kind,y\nsüß,\n".encode(encoding)), schema=schema)
        assert streamed(file) == [(2, ["süß", ""])]


def test_a_few_rows_of_words_are_all_cases_if_training_had_no_header():
    assert len(streamed(opened("?,mild\n?,slight\nnone,slight\n", UNNAMED))) == 3


@pytest.mark.parametrize(
    ("text", "schema", "message"),
    [
        ("mas,kind\n1,a\n", NAMED, 'no column "mass", which the model needs. Did you mean "mas"'),
        ("2.5,red\n", NAMED, "no header .* pass --no-header"),
        ("mass,kind,mass\n1,a,2\n", NAMED, 'two columns named "mass"'),
        ("1,2,3,4,5\n", UNNAMED, "has 5 columns, .* needs 2"),
    ],
)
def test_columns_are_never_matched_by_a_guess(text, schema, message):
    with pytest.raises(UserError, match=message):
        opened(text, schema)


def test_parquet_rows_are_numbered_across_pieces(tmp_path):
    path = tmp_path / "new.parquet"
    pq.write_table(pa.table({"n": np.arange(1, 120_001)}), path, row_group_size=30_000)
    file = open_table(path)
    assert list(map(len, file.pieces())) == [60_000, 60_000]
    for batch in file.batches():
        assert batch.progress == batch.rows[-1] / 120_000
        np.testing.assert_array_equal(batch.rows, batch.cells["n"])


def test_a_header_may_run_over_several_lines():
    file = opened('"mass\n(g)",y\n1,a\n2,b\n')
    assert file.columns == ["mass (g)", "y"]
    assert streamed(file) == [(3, ["1", "a"]), (4, ["2", "b"])]


def test_units_above_one_new_case_are_skipped():
    assert streamed(opened("mass,kind\n[g],\n2.5,red\n", NAMED)) == [(3, ["2.5", "red"])]
