"""Which rows of a file of new cases get a prediction, wherever the file is cut into batches."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pnn_fast.workflow import ReadOptions, TableModel, Upload, score_files
from pnn_fast.workflow.reading.formats import decoding, workbooks
from tests.cases import cases, table_of, text_rows

NEW = "id,a,b,c\nS1,1,2,3\nS2,2,1,0\nS3,0,0,1\n"


@pytest.fixture(scope="module")
def model():
    return TableModel("pnn", params={"sigma": 0.2}).fit(*cases(100))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, suffix=".csv"):
    if suffix != ".xlsx":
        return Upload("new", gzip.compress(text.encode()) if suffix == ".gz" else text.encode())
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in csv.reader(text.splitlines()):
        book.active.append(row)
    book.save(data)
    return Upload("new", data.getvalue())


def scored_ids(model, source):
    summary = score_files(model, source, "out.csv", keep="id")
    return [row["id"] for row in text_rows(Path("out.csv"))], " ".join(summary.notes)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    ("text", "note"),
    [
        (NEW + "Total,3,3,4\n", "1 row (a total or a footnote), starting at new, row 5"),
        (NEW + "Min,0,0,0\nMax,2,2,3\nChecked by the night shift\n", "3 rows (a total or a"),
        (NEW.replace("S1", ",mm,kN,mg/L\nS1"), "Skipped row 2, above the data"),
        (NEW.replace("S1", ",-,$,-\nS1"), "Skipped row 2, above the data"),
        (NEW.replace("S1", "-,-,-,-\nS1"), "Skipped row 2, above the data"),
        (NEW.replace("S1", ",-,-,-\nS1"), "Skipped row 2, above the data"),
        (NEW.replace("S2", "id,a,b,c\nS2"), "1 row (a repeat of the header)"),
        (NEW.replace("S2", ",,,\n\nS2"), "2 rows (empty), starting at new, row 3"),
        (NEW.replace("S2", "\nS2"), "1 row (empty), starting at new, row 3"),
    ],
)
def test_rows_that_training_sets_aside_are_skipped_and_counted(model, text, note, suffix):
    ids, notes = scored_ids(model, source := saved(text, suffix))
    assert ids == ["S1", "S2", "S3"]
    assert note in notes
    assert score_files(model, source, "out.csv").rows == 3


@pytest.mark.parametrize("last", ["Max,1,2,3", "S4,,,", "Ann Lee,,,"])
def test_a_last_case_is_not_taken_for_a_total_or_a_footnote(model, last):
    ids, notes = scored_ids(model, Upload("new", f"{NEW}{last}\n".encode()))
    assert (ids[3:], notes) == ([last.split(",")[0]], "")


def test_a_known_category_is_never_a_total():
    X, y = cases(40)
    X.insert(0, "cut", ["partial", "total"] * 20)
    model = TableModel("pnn").fit(X, y)
    assert score_files(model, Upload("new", X[:2].to_csv(index=False).encode()), "o.csv").rows == 2


def test_empty_rows_are_counted_across_pieces(model, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_LETTERS", 8192)
    ids, notes = scored_ids(model, Upload("new", (NEW + ",,,\n" * 5000 + "S4,1,1,1\n").encode()))
    assert len(ids) == 4
    assert "5,000 rows (empty), starting at new, row 5" in notes


@pytest.mark.parametrize("text", ['a\n""\n1\n""\n2\n', "a\n\n1\n\n2\n", "a\n\n1\n\n2\n\n\n"])
def test_a_gap_in_the_only_column_is_a_case(text):
    X, y = cases(40)
    score_files(TableModel("pnn").fit(X[["a"]], y), Upload("new", text.encode()), "out.csv")
    assert [row["missing"] for row in text_rows(Path("out.csv"))] == ["a", "", "a", ""]


@pytest.mark.parametrize(
    ("body", "suffix", "blank"),
    [
        (",,\n1,2,3\n,,\n,,\n3,2,1\n", ".csv", [True, False, True, True, False]),
        (",,\n1,2,3\n,,\n,,\n3,2,1\n", ".xlsx", [True, False, True, True, False]),
        ("1,2,3\n\n3,2,1\n,,\n\n", ".csv", [False, False, True]),
        ("1,2,3\n,,\n,,\n", ".csv", [False]),
    ],
)
def test_among_inputs_alone_a_row_of_gaps_keeps_its_place(model, body, suffix, blank):
    score_files(model, saved(f"a,b,c\n{body}", suffix), "out.csv")
    assert [row["missing"] == "a, b, c" for row in text_rows(Path("out.csv"))] == blank


def test_a_first_row_of_gaps_needs_no_header_above_it(model):
    options = ReadOptions(header=False)
    assert score_files(model, saved(",,\n1,2,3\n"), "out.csv", read_options=options).rows == 2


def test_a_case_that_equals_a_header_of_numbers_is_a_case():
    X, y = cases(40)
    model = TableModel("pnn").fit(X.set_axis(range(3), axis=1), y)
    assert score_files(model, saved("0,1,2\n5,5,5\n0,1,2\n"), "out.csv").rows == 2


def test_a_known_class_is_never_a_total():
    X, y = cases(40)
    table = table_of(X.assign(grade=np.where(y == "yes", "Good", "Average")))
    model = TableModel("pnn").fit(table.features, table.y, schema=table.schema)
    assert score_files(model, saved("grade,a,b,c\nGood,1,2,3\nAverage,3,2,1\n"), "o.csv").rows == 2


def many(first):
    return "".join(f"{first.format(i)}{i % 7}.5,{i % 5},{i % 3 + 9}\n" for i in range(60))


AWKWARD = {
    "totals": f"id,a,b,c\n{many('S{},') * 2}\nMin,0,0,0\nMax,2,2,3\nChecked by the night shift\n",
    "padded totals": f"id,a,b,c\n{many('S{},')}Total,9,9,9\n" + ",,,\n" * 300,
    "a last case": f"kind,a,b,c\n{many('free,')}total,1,1,1\nfree,1,1,1\ntotal,2,2,2\n",
    "blank cases": "a,b,c\n" + (many("") + ",,\n" * 200) * 2,
    "bad cells": "a,b,c\n" + (many("") + '1,"2,5",3\n1,Infinity,3\na,b,c\n1,2\n') * 2,
}


@pytest.mark.parametrize("suffix", [".csv", ".gz", ".xlsx"])
@pytest.mark.parametrize("name", AWKWARD)
def test_no_result_depends_on_where_the_file_is_cut(model, monkeypatch, name, suffix):
    def result():
        summary = score_files(model, source, "out.parquet", on_bad_row="flag")
        return pd.read_parquet("out.parquet"), (summary.notes, summary.warnings)

    text = AWKWARD[name]
    source = saved(text, suffix)
    whole, told = result()
    for size in 97, len(text) // 2, len(text) - 20, len(text):
        monkeypatch.setattr(decoding, "CHUNK_LETTERS", size)
        monkeypatch.setattr(workbooks, "BATCH_CELLS", size // 4)
        frame, found = result()
        pd.testing.assert_frame_equal(frame, whole, rtol=1e-9)
        assert found == told


def test_a_row_is_not_blamed_for_its_neighbours():
    model = make_pipeline(FunctionTransformer(np.square), LogisticRegression()).fit(*cases(30))
    source = saved("a,b,c\n1e40,2,3\n1e200,2,3\n1,,3\n")
    score_files(model, source, "out.csv", on_bad_row="flag")
    assert [bool(row["error"]) for row in text_rows(Path("out.csv"))] == [False, True, True]


def test_a_very_long_cell_is_read_also_beside_a_ragged_row(model):
    source = saved(f"{NEW}{'x' * 200_000},1,2,3\nS5,1\nS6,1,2,3\n")
    assert score_files(model, source, "out.csv", on_bad_row="flag").rows == 6
