import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from pnn_fast.columns import BAD, ColumnSpec, Notation, code_cells, infer_spec
from pnn_fast.columns.cells import cells_of

NAN = np.nan
CONTAINERS = {
    "array": lambda cells: np.array(cells, object),
    "pandas": lambda cells: cells_of(pd.Series(cells)),
    "Polars": lambda cells: cells_of(pl.Series(cells)),
    "Arrow": lambda cells: cells_of(pa.chunked_array([cells])),
}


def coded(cells, spec=None, notation=None):
    """The codes, which must be the same from every container, for few cells and for many."""
    spec, notation = spec or ColumnSpec("x"), notation or Notation()
    few = code_cells(np.array(cells, object), spec, notation)
    for container in CONTAINERS.values():
        assert_array_equal(code_cells(container(cells), spec, notation), few)
        assert_array_equal(code_cells(container(cells * 40), spec, notation), np.tile(few, 40))
    return few


def category(*names):
    return ColumnSpec("x", "category", names)


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        (" 1.5e3\xa0", ".", 1500),
        ("+.5", ".", 0.5),
        ("2,5", ",", 2.5),
        ("1,234,567.5", ".", 1234567.5),
        ("1'234.5", ".", 1234.5),
        ("-1.234,5", ",", -1234.5),
        ("1\N{NARROW NO-BREAK SPACE}234,5 €", ",", 1234.5),
        ("\N{MINUS SIGN}2", ".", -2),
        ("-$1,200", ".", -1200),
        ("12.3 %", ".", 0.123),
        ("<0.3", ".", 0.3),
        ("≥ 90,5", ",", 90.5),
        *[(gap, ".", NAN) for gap in ("", " ? ", "N/A", "nan", "None", "-", "#DIV/0!")],
    ],
)
def test_numbers_are_read_as_people_write_them(text, decimal, value):
    assert_array_equal(coded([text], None, Notation(decimal)), [value])
    assert_array_equal(coded([text, "word", None], None, Notation(decimal)), [value, BAD, NAN])


@pytest.mark.parametrize("decimal", ".,")
def test_what_is_not_a_number_never_becomes_one(decimal):
    for text in (
        *("01.02.2024", "1.2.24", "2024-01-02", "1/2", "1-Mar", "12:30", "1 2", "10²", "<"),
        *("(3)", "inf", "1e999", "0x1F", "1_000", "1,23.4", "5 mg", "1\x015", "True"),
    ):
        assert np.isinf(coded([text], None, Notation(decimal))).all(), text


@pytest.mark.parametrize(
    ("form", "texts", "value"),
    [
        ("date", ["1970-01-02", "1970/1/2", "2.1.1970", "1970-01-02 01:00:00+01:00"], 86400),
        ("duration", ["1 days 00:01:00", "1 day, 0:01:00", "24:01", "24:01:00.0"], 86460),
        ("duration", ["-1 days +23:59:00", "-0:01"], -60),
        ("boolean", ["True", "TRUE", "1"], 1),
    ],
)
def test_times_and_booleans_are_read_from_text(form, texts, value):
    spec = ColumnSpec("x", form=form)
    assert_array_equal(
        coded([*texts, "03/04/2024", "NaT"], spec), [value] * len(texts) + [BAD, NAN]
    )


@pytest.mark.parametrize(
    ("cells", "na"),
    [
        (["-999.0", "1"], "-999"),
        ([-999.0, 1.0], "-999"),
        (["Inf", "1"], "inf"),
        ([np.inf, 1.0], "inf"),
    ],
)
def test_any_value_can_be_named_as_a_gap(cells, na):
    assert_array_equal(coded(cells, None, Notation(na=(na,))), [NAN, 1])


def test_a_detection_limit_named_as_a_gap_leaves_the_measurement_at_that_limit():
    assert_array_equal(coded(["<0.3", "0.3"], None, Notation(na=("<0.3",))), [NAN, 0.3])


def test_categories_forgive_spaces_and_case_unless_case_tells_them_apart():
    cells = [" red ", "RED", "Aa", "aa", "2.0", "?", "new", None]
    assert_array_equal(
        coded(cells, category("AA", "Aa", "Red", "2")), [2, 2, 1, NAN, 3, *[NAN] * 3]
    )


def test_codes_are_matched_after_another_program_has_saved_them():
    for cells in ["1", "2.5", "10", "100", "0"], [1.0, 2.5, 10.0, 100.0, 0.0]:
        assert_array_equal(coded(cells, category("01", "02.50", "10")), [0, 1, 2, NAN, NAN])
        assert_array_equal(coded(cells, category("False", "True")), [1, NAN, NAN, NAN, 0])
        assert np.isnan(coded(cells, category("01", "001"))).all()
    assert_array_equal(code_cells(np.float32([100.1, 0.3]), category("0.3", "100.1")), [1, 0])


MEASURED = [f"{value:.1f}" for value in np.arange(30) * 0.7]


@pytest.mark.parametrize(
    ("cells", "kind", "form"),
    [
        ([str(7 * k) for k in range(30)], "number", "plain"),
        ([*MEASURED, *["<0.3"] * 60], "number", "plain"),
        ([*MEASURED, "lost"], "number-or-word", "plain"),
        ([f"2024-01-{day:02}" for day in range(1, 30)], "number", "date"),
        ([f"0 days 00:{minute:02}:00" for minute in range(30)], "number", "duration"),
        (["1", "2", ">2"] * 20, "category", "plain"),
        ([f"{month:02}" for month in range(1, 21)] * 3, "category", "plain"),
        ([str(100 + 7 * k) for k in range(30)] * 10, "category", "plain"),
        ([str(k) for k in range(30)] * 10 + ["?"], "number", "plain"),
        ([str(10**11 + 977 * k) for k in range(30)], "ignored", "plain"),
        ([f"P{k}" for k in range(30)], "ignored", "plain"),
        ([NAN] * 30, "ignored", "plain"),
    ],
)
def test_text_is_judged_by_what_it_says(cells, kind, form):
    for container in CONTAINERS.values():
        spec = infer_spec("x", container(cells))
        assert (spec.kind, spec.form) == (kind, form)
