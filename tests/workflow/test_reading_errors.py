"""A file that cannot be read, or not in only one way, gets a short message with the cause."""

import gzip
import io
import json
import zipfile
from contextlib import suppress

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pnn_fast.workflow import shell
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import ReadOptions, Upload, limits, read_table
from pnn_fast.workflow.reading.formats import delimited

GOOD = "mass,batch,result\n" + "".join(f"{i}.5,B{i % 4},{'ab'[i % 2]}\n" for i in range(30))


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_table(Upload("lab.csv", data), ReadOptions(**options))


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


def workbook(**cells):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for place, value in cells.items():
        book.active[place] = value
    book.save(buffer)
    return buffer.getvalue()


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("part.xml", data)
    return buffer.getvalue()


MISTAKES = [
    ("", {}, "lab.csv is empty"),
    (" \n,,\n", {}, "lab.csv is empty"),
    (workbook(), {}, "lab.csv is empty"),
    ("mass,result\n", {}, "no rows of data"),
    ("mass\n1\n2\n", {}, "has one column"),
    ("x,y\n1,a\n2,a\n", {}, 'column "y" has only one class, "a"'),
    ("x,y\n1,\n2,?\n", {}, 'column "y" is empty'),
    ("id,y\n1,a\n2,b\n", {}, "no column to learn from"),
    (GOOD, {"target": "reslt"}, '--target: There is no column "reslt". Did you mean "result"?'),
    (GOOD, {"drop": ("9",)}, '--drop: There is no column "9". Found "mass", "batch", "result"'),
    (GOOD, {"target": "3", "id": ("3",)}, "named by both --target and --id"),
    (GOOD, {"task": "regression"}, 'row 2, column "result": "a" is not a number, like 29 more'),
    (GOOD, {"encoding": "hex"}, 'no encoding "hex"'),
    (GOOD, {"delimiter": "ab"}, "one character"),
    (GOOD, {"decimal": ";"}, "--decimal is"),
    (GOOD, {"group_pattern": "B"}, "needs --group"),
    (GOOD, {"group": "batch", "group_pattern": "("}, "not a regular expression"),
    (GOOD, {"group": "batch", "group_pattern": "B"}, "every row in one group"),
    (GOOD, {"group": "batch", "group_pattern": "[012]"}, 'row 5, column "batch": "B3" does not'),
    (GOOD + "1,,a\n", {"group": "batch"}, 'row 32, column "batch" names no group'),
    ("Title\n\n" + GOOD.replace("\n7.5", "\nlow"), {}, 'row 11, column "mass": "low" is not a'),
    (GOOD.replace("\n7.5", "\n\x1b[2J"), {}, r'"\x1b[2J" is not a number'),
    (GOOD.replace("\n7.5", '\n"7,5"'), {}, 'not a number when the decimal mark is "."'),
    (GOOD.replace(".5,", ".5 mg,"), {}, 'column "mass" has units in its cells, like "0.5 mg"'),
    (GOOD.replace("\n7.5", "\n7,5"), {}, "row 9: it has 4 cells for 3 columns"),
    ("x,y\n5%,a\n12,b\n", {}, 'row 3, column "x" has no percent sign'),
    ("x,y\n" + "1.015,a\n1.021,b\n" * 9 + '"1,02",a\n', {}, '"1,02" is not a number when'),
    ("x,y\n" + "1.015,a\n1.02,b\n" * 9 + '"1,020",a\n', {}, '"1,020" would be 1020, far'),
    ("x,y\n" + "ND,a\n" * 50 + "".join(f"{i}.5,b\n" for i in range(9)), {}, '"ND" is not a'),
    ("x,y\n1,a\n2,\n", {}, "Fill in its gaps"),
    (GOOD[:-6], {}, "row 31: it has 1 cell for 3 columns"),
    ("x,y\n1,5,2,5\n1,7,3,5\n2,5,2,1\n", {}, "row 2: it has 4 cells for 2 columns"),
    (GOOD + '1,B1,"a\n2,B1,b\n', {}, "row 32: a quote is opened and never closed"),
    (GOOD + '1,B1,"a\n2,B1,b\n3,B1,"a"\n', {}, "row 32: a quote is opened and never closed"),
    ("x;y\n900;a\n1.250;b\n", {}, 'row 3, column "x": "1.250" may have a decimal or a thousands'),
    ("x\ty\n500\ta\n9.000\tb\n", {}, 'row 3, column "x": "9.000" may have a decimal or a'),
    ("x,z,y\n500,1.5,a\n9.000,2.5,b\n", {}, '"9.000" may have a decimal or a'),
    ("x,y\n" + "500,a\n" * 1200 + "1.250,b\n", {}, 'row 1202, column "x": "1.250" may have'),
    ("x\ty\n900\ta\n1,250\tb\n", {}, "may have a decimal or a thousands"),
    ("x,y\n" + "".join(f"1,note {i}\n" for i in range(30)), {}, "does not hold classes"),
    (b"x,y\n1,\xe9\n", {"encoding": "utf-8"}, "not all utf-8 text"),
    (gzip.compress(GOOD.encode())[:-20], {}, "lab.csv cannot be read"),
    (parquet(x=[1, 2])[:-9], {}, "cannot be read as Parquet"),
    (workbook(A1=1)[:-99], {}, "cannot be read as a workbook"),
    (zipped(GOOD), {}, "cannot be read as a workbook"),
    ('{"x": 1, "y": 2}\n' * 3, {}, "is JSON"),
    ("@relation r\n@attribute x real\n@data\n{0 1}\n", {}, "sparse ARFF"),
    ("1," * 25_001, {}, "more than 25,000 columns"),
    (workbook(A1=1, XFD1048576=2), {}, "more than 20,000,000 cells in a sheet"),
    ("x,y\n" + "".join(f"c{i // 3},{i % 2}\n" for i in range(3003)), {}, "1,000 categories"),
]


@pytest.mark.parametrize(("content", "options", "cause"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_is_named_in_two_lines_at_most(content, options, cause):
    with pytest.raises(UserError) as caught:
        read(content, **options)
    assert cause in str(caught.value)
    assert len(str(caught.value).splitlines()) <= 2


def test_one_error_names_every_unreadable_column_and_options_that_work():
    names = [f"element {letter}" for letter in "abcdefgh"]
    rows = [[f"{row}.{column}5" for column in range(9)] for row in range(30)]
    for column in range(9):
        rows[column][column] = "N"
    rows[20][3] = "4-7"
    text = "\n".join(map(",".join, [[*names, "strength"], *rows]))
    with pytest.raises(UserError) as caught:
        read(text)
    fault, advice = str(caught.value).splitlines()
    assert all(f'"{name}"' in fault for name in [*names, "strength"])
    assert advice.endswith(shell.joined(["--na", "N", "--drop", "element d"]))
    assert read(text, na=("N",), drop=("element d",)).features.shape == (29, 7)


def test_a_missing_file_or_a_folder_is_a_mistake(tmp_path):
    for path in tmp_path / "absent.csv", tmp_path:
        with pytest.raises(UserError, match="cannot be read"):
            read_table(path)


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("CELLS", GOOD),
        ("CELLS", parquet(x=range(30), y=range(30))),
        ("BYTES", gzip.compress(GOOD.encode())),
        ("WORKBOOK_BYTES", zipped(" " * 1000)),
        ("ROW_BYTES", 'x,y\n1,"' + "a\n" * 100),
    ],
    ids=lambda value: value if value in vars(limits) else "",
)
def test_a_table_past_a_limit_is_refused_before_it_is_parsed(limit, content, monkeypatch):
    monkeypatch.setattr(limits, limit, getattr(limits, limit)._replace(most=50))
    monkeypatch.delattr(delimited.TextPiece, "batches")
    with pytest.raises(UserError, match="has more than 50 "):
        read(content)


LONG = pa.DictionaryArray.from_arrays(pa.array([0] * 3000), ["x" * 1_000_000])


@pytest.mark.parametrize(
    "column", [LONG, pa.ListArray.from_arrays(range(3001), LONG)], ids=["text", "lists"]
)
@pytest.mark.parametrize("store_schema", [True, False])
def test_a_small_parquet_file_that_unpacks_past_the_limit_is_never_unpacked(column, store_schema):
    file = io.BytesIO()
    pq.write_table(pa.table({"x": column, "y": [0, 1] * 1500}), file, store_schema=store_schema)
    pool, before = pa.default_memory_pool(), pa.default_memory_pool().total_bytes_allocated()
    with pytest.raises(UserError, match="more than 2,000,000,000 bytes"):
        read(file.getvalue())
    assert pool.total_bytes_allocated() - before < 100_000_000


def test_text_that_parquet_stores_as_changes_counts_as_decoded(monkeypatch):
    file, encodings = io.BytesIO(), {"x": "DELTA_BYTE_ARRAY"}
    table = pa.table({"x": ["x" * 1000] * 3000, "y": [0, 1] * 1500})
    pq.write_table(table, file, use_dictionary=False, column_encoding=encodings)
    assert read(file.getvalue()).classes == {0: 1500, 1: 1500}
    monkeypatch.setattr(limits, "BYTES", limits.BYTES._replace(most=2_000_000))
    with pytest.raises(UserError, match="more than 2,000,000 bytes"):
        read(file.getvalue())


def test_a_duration_too_long_for_python_is_named():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["A2"] = "t", 1_700_000_000
    book.active["A2"].number_format = "[h]:mm"
    book.save(buffer)
    with pytest.raises(UserError, match="formatted as a date or a duration"):
        read(buffer.getvalue())


def test_parquet_types_that_are_rare_in_tables_are_read_or_skipped():
    half = pa.array([1.5, 2.0, None], pa.float16())
    table = read(parquet(x=half, tags=[[1], [], [2]], ok=[True, False, None], y=[*"aba"]))
    assert table.cells.to_dict("list") == {
        "x": ["1.5", "2", ""],
        "tags": ["[1]", "[]", "[2]"],
        "ok": ["True", "False", ""],
        "y": [*"aba"],
    }
    assert table.schema.numeric == ("x",)
    assert table.ignored == {"tags": "neither numbers nor text"}


def test_rows_of_parquet_string_views_can_be_set_aside():
    labels = pa.array(["a", None, "b"], pa.string_view())
    assert read(parquet(x=[1.5, 2.5, 3.5], y=labels)).set_aside == {"no label": [2]}


def test_an_empty_column_that_is_asked_for_can_be_described():
    summary = read("x,y\n,a\n,b\n", feature=("x",)).summary()
    assert summary["columns"][0]["gaps"] == 2


PARTS = [*"\"',;\t\n\n\n #%\0é", "1", "2", "1.234", "1e308", "NA", "a", "b", "id", "Total", "1,a\n"]


@settings(max_examples=150)
@given(st.sampled_from(["", "x,y\n1,a\n2,b\n"]), st.lists(st.sampled_from(PARTS), max_size=25))
def test_any_text_gives_a_table_or_a_message(start, parts):
    with suppress(UserError):
        table = read(start + "".join(parts))
        assert len(table.features) == len(table.y) == len(table.rows)
        json.dumps(table.summary(), allow_nan=False)


@pytest.mark.parametrize("form", ["({})", "{}-"])
@pytest.mark.parametrize("target", ["x", "y"])
def test_numbers_in_a_form_that_is_not_read_never_become_categories(form, target):
    cells = [form.format(i % 3 + 1) if i % 6 else i + 0.5 for i in range(60)]
    text = "x,y\n" + "".join(f"{cell},{'ab'[i % 2]}\n" for i, cell in enumerate(cells))
    with pytest.raises(UserError, match=r'row 3, column "x": .* is not a number, like 49 more'):
        read(text, target=target)


def test_detection_limits_among_measurements_are_numbers():
    cells = ["<0.3", ">90", *(i + 0.5 for i in range(8))]
    table = read("x,y\n" + "".join(f"{cell},{'ab'[i % 2]}\n" for i, cell in enumerate(cells)))
    assert table.features["x"].tolist()[:3] == [0.3, 90, 0.5]


def test_a_few_bands_are_categories():
    assert read("x,y\n" + "1,a\n2,b\n>2,a\n" * 9).features["x"].dtype == "category"


def test_labels_that_are_one_number_are_kept_apart_on_request():
    text = "x,y\n" + "1,1.1\n2,1.10\n" * 9
    with pytest.raises(UserError, match=r'the labels "1\.1", "1\.10"'):
        read(text)
    assert read(text, case="keep").classes == {"1.1": 9, "1.10": 9}


def test_parquet_with_damaged_pandas_metadata_is_refused():
    file = io.BytesIO()
    pq.write_table(pa.table({"x": [1, 2], "y": ["a", "b"]}, metadata={"pandas": "{"}), file)
    with pytest.raises(UserError, match="cannot be read as Parquet"):
        read_table(Upload("cases.parquet", file.getvalue()))


@pytest.mark.parametrize("n_rows", [20, 60])  # Long columns are read in another way.
def test_a_count_of_days_among_dates_is_not_taken_for_seconds(n_rows):
    rows = "".join(f"2024-01-{row % 28 + 1:02},{row}.5\n" for row in range(n_rows))
    with pytest.raises(UserError, match='"45321" is not a date'):
        read(f"made,result\n{rows}45321,1.5\n", feature=("made",))


def test_minutes_beside_hours_are_not_taken_for_hours():
    rows = "".join(f"{40 + row}:30,{row}.5\n1:{row:02}:10,{row}.1\n" for row in range(12))
    with pytest.raises(UserError, match="may be in minutes or in hours"):
        read(f"race,result\n{rows}")
    assert read("race,result\n" + rows.replace(":30", ":30:00")).features["race"].min() == 3610


def test_a_note_names_the_columns_in_which_limits_were_read_as_numbers():
    rows = "".join(f"{row}.5,{row}.1,{row}.2\n" for row in range(20))
    table = read(f"lead,mass,result\n{rows}<0.2,1.5,≥90\n")
    assert (table.features["lead"].iloc[-1], table.y[-1]) == (0.2, 90)
    assert any(note.startswith('In "lead", "result", read a limit') for note in table.notes)
