"""One table gives one result, however it was saved."""

import gzip
import io
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest

from benches.tables import DATA
from pnn_fast.columns import ColumnSpec
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import ReadOptions, Upload, open_table, read_table

N = 40
_rng = np.random.default_rng(0)
LAB = pd.DataFrame(
    {
        "Größe": _rng.normal(0, 3, N).round(2),
        "Load": np.where(np.arange(N) % 9 == 4, np.nan, _rng.uniform(500, 9000, N).round(1)),
        "Count": _rng.integers(5, 4000, N),
        "Town": _rng.choice(["Zürich", "Köln", "Lyon"], N),
        "Result": _rng.choice(["Pass", "Fail"], N),
    }
)
CSV = LAB.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
CONTINENTAL = LAB.to_csv(index=False, sep=";", decimal=",")


def saved(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    return book


def with_thousands(table, marks):
    def spell(number):
        return f"{number:,}".translate(str.maketrans(",.", marks))

    numbers = ["Größe", "Load", "Count"]
    return table.assign(**{name: table[name].map(spell, na_action="ignore") for name in numbers})


ROWS = [list(LAB), *LAB.to_numpy().tolist()]
ARFF = (
    "% A remark\n@RELATION lab\n\n@attribute 'Größe' numeric\n@attribute Load real\n"
    "@attribute Count integer\n@attribute Town string\n@attribute Result{Pass,Fail}\n@DATA\n%'\n"
) + LAB.assign(Town="'" + LAB.Town + "'").to_csv(index=False, header=False, na_rep="?")

WAYS = {
    "plain": CSV,
    "no last line end": CSV.rstrip(),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "CR CR LF": CSV.replace("\n", "\r\r\n"),
    "BOM": CSV.encode("utf-8-sig"),
    "UTF-16": LAB.to_csv(index=False, sep="\t").encode("utf-16"),
    "UTF-16 with no BOM": CSV.encode("utf-16-le"),
    "Windows code page": CONTINENTAL.encode("cp1252"),
    "accents stored apart": HEADER + "\n" + unicodedata.normalize("NFD", BODY),
    "gzip": gzip.compress(CSV.encode()),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": CONTINENTAL,
    "quoted decimal commas": LAB.to_csv(index=False, decimal=","),
    "thousands commas": with_thousands(LAB, ",.").to_csv(index=False),
    "thousands points": with_thousands(LAB, ".,").to_csv(index=False, sep=";"),
    "thousands spaces": with_thousands(LAB, "\xa0,").to_csv(index=False, sep="\t"),
    "bars": CSV.replace(",", "|"),
    "runs of spaces": LAB.to_string(index=False, na_rep="?"),
    "spaces and a title": "Loads of the second week of May\n" + LAB.to_string(index=False),
    "space after commas": LAB.to_csv(index=False, quoting=2).replace(",", ", "),
    "all quoted": LAB.to_csv(index=False, quoting=1),
    "NA": LAB.to_csv(index=False, na_rep="NA"),
    "line for Excel": "sep=;\n" + CONTINENTAL,
    "title": "Week 19,,,,\n,,,,\n" + CSV,
    "preamble": "Instrument,XR-2\nRun,14\n# checked, then exported\n\n" + CSV,
    "headings above": ",Measured,,Other,\n" + CSV,
    "units": f"{HEADER}\nmm,kN,,,\n{BODY}",
    "empty rows": CSV.replace("Fail\n", "Fail\n\n  \n,,,,\n"),
    "trailing delimiter": CSV.replace("\n", ",\n"),
    "trailing delimiter below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "xlsx": saved(LAB.to_excel, index=False),
    "xlsx with a title": saved(workbook(a=[["Week 19"], [], *[[None, *r] for r in ROWS]]).save),
    "xlsx after notes": saved(workbook(notes=[["Read me"], ["Week 19"]], data=ROWS).save),
    "xlsx with text numbers": saved(with_thousands(LAB, ".,").to_excel, index=False),
    "Parquet": saved(LAB.to_parquet, row_group_size=7),
    "Parquet of categories": saved(LAB.astype({"Town": "category"}).to_parquet),
    "ARFF": ARFF,
}
WITH_MORE = {
    "pandas index": LAB.to_csv(),
    "R row names": HEADER + "\n" + LAB.to_csv(header=False),
    "Parquet index": saved(LAB.set_axis(_rng.permutation(N) * 3).to_parquet),
    "two files joined": CSV.replace("\n", f"\n{HEADER}\n", 3),
    "totals and a footnote": CSV + "Total,171000,80000,,\n\nChecked by the night shift\n",
    "remark in the margin": saved(workbook(a=[*ROWS[:5], [*ROWS[5], "redo"], *ROWS[6:]]).save),
}


def upload(content):
    return Upload("lab", content.encode() if isinstance(content, str) else content)


def assert_is_lab(table):
    expected = LAB.drop(columns="Result").astype({"Count": float, "Town": "category"})
    pd.testing.assert_frame_equal(table.features, expected, check_exact=True)
    assert table.y.tolist() == LAB.Result.tolist()


@pytest.mark.parametrize("way", WAYS | WITH_MORE)
def test_every_way_of_saving_trains_on_the_same_table(way):
    assert_is_lab(read_table(upload((WAYS | WITH_MORE)[way])))


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_streams_the_same_cases(way):
    schema = read_table(upload(WAYS["units"])).schema
    file = open_table(upload(WAYS[way]), schema=schema)
    (batch,) = file.batches(schema.features, list(map(ColumnSpec, schema.numeric)))
    assert not batch.faults
    for name in schema.numeric:
        np.testing.assert_array_equal(batch.codes(ColumnSpec(name)), LAB[name])
    towns = np.array(["Köln", "Lyon", "Zürich"])
    assert (
        towns[batch.codes(ColumnSpec("Town", "category", tuple(towns))).astype(int)].tolist()
        == LAB.Town.tolist()
    )


@pytest.mark.parametrize("above", ["", "Week 19\n\n", "# by day, and by night\n", "Week 19,,,,\n"])
def test_a_file_with_no_header_keeps_its_first_row(above):
    table = read_table(upload(above + BODY))
    assert table.features["column_1"].tolist() == LAB["Größe"].tolist()
    assert not table.schema.header


@pytest.mark.parametrize(
    "names", [range(12), range(400, 424, 2), [*range(400, 422, 2), "class"], [*range(11), "y"]]
)
def test_numbers_that_run_in_order_are_a_header(names, rng):
    frame = pd.DataFrame(rng.normal(size=(30, 12)).round(3), columns=list(names))
    table = read_table(upload(frame.to_csv(index=False)))
    assert list(table.features) == [str(name) for name in names][:-1]
    assert any("although it holds numbers" in note for note in table.notes)


def test_rows_that_all_run_in_order_are_data(rng):
    curves = pd.DataFrame(rng.uniform(size=(30, 12)).cumsum(axis=1))
    assert len(read_table(upload(curves.to_csv(index=False, header=False))).y) == 30


@pytest.mark.parametrize(
    ("word", "encoding"), [("Твердость", "cp1251"), ("Długość", "cp1250"), ("硬度测试", "gbk")]
)
def test_one_word_is_enough_to_tell_the_code_page(word, encoding):
    text = f"{word},y\n" + "1.5,a\n2.5,b\n" * 200
    assert list(read_table(upload(text.encode(encoding))).features) == [word]


def test_each_guess_about_the_layout_can_be_overridden():
    text = "a:b\n1:2\n400:7:é\n1.234:5:a\n2.000:6:b\n".encode("mac_roman")
    options = ReadOptions("mac_roman", ":", ",", skip_rows=2, header=True)
    table = read_table(upload(text), options)
    assert table.features.to_dict("list") == {"400": [1234, 2000], "7": [5, 6]}
    assert table.target == "é"
    assert len(read_table(upload("a,x\nb,y\nc,x\n"), ReadOptions(header=False)).y) == 3


def test_a_sheet_is_chosen_by_name_by_position_or_by_the_model():
    other = [["x", "y"], *[[i % 7, "ab"[i % 2]] for i in range(100)]]
    book = upload(saved(workbook(other=other, data=ROWS).save))
    assert read_table(book).notes[0] == 'Read the sheet "other", not "data" (--sheet).'
    assert_is_lab(read_table(book, ReadOptions(sheet="Data")))
    assert_is_lab(read_table(book, ReadOptions(sheet="2")))
    assert_is_lab(read_table(book, schema=read_table(upload(CSV)).schema))
    with pytest.raises(UserError, match=r'no sheet "dta"\. Did you mean "data"'):
        read_table(book, ReadOptions(sheet="dta"))


def test_a_cell_merged_downwards_fills_its_rows():
    book = workbook(a=[["x", "y"], [1.5, "a"], [2.5], [3.5, "b"]])
    book["a"].merge_cells("B2:B3")
    assert read_table(upload(saved(book.save))).y.tolist() == ["a", "a", "b"]


def test_real_numbers_in_a_sheet_keep_their_value_among_typed_commas():
    book = workbook(a=[["x", "y"], ["1,5", "a"], ["2,5", "b"], [1.234, "a"]])
    assert read_table(upload(saved(book.save))).features["x"].tolist() == [1.5, 2.5, 1.234]


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "target", "shape"),
    [
        ("fertility_Diagnosis.txt", None, (100, 9, 2)),
        ("breast-cancer-wisconsin.data", None, (699, 9, 2)),
        ("hypothyroid.data.txt", "1", (3163, 25, 2)),
        ("parkinsons.data", "status", (195, 22, 2)),
        ("ecoli.data", None, (336, 7, 8)),
        ("column_3C_weka.arff", None, (310, 6, 3)),
        ("synchronous_machine.csv", None, (557, 4, 0)),
        ("Concrete_Data.xlsx", None, (1030, 8, 0)),
        ("Indian Liver Patient Dataset (ILPD).csv", None, (583, 10, 2)),
    ],
)
def test_published_files_load_to_their_known_shape(name, target, shape):
    table = read_table(DATA / "wild" / name, ReadOptions(target=target))
    assert (*table.features.shape, len(table.classes)) == shape


def test_booleans_are_the_same_labels_in_every_format():
    frame = pd.DataFrame({"x": [1.5, 2.5, 0.5], "y": [True, False, True]})
    for save in frame.to_csv, frame.to_excel, frame.to_parquet:
        assert read_table(upload(saved(save, index=False))).classes == {"False": 1, "True": 2}


@pytest.mark.parametrize(
    ("last", "drink"),
    [
        ("3.5,beer,b % checked, and it's fine", "beer"),
        ('3.5,"red wine",b', "red wine"),
        ("3.5,\t'red wine',\tb", "red wine"),
        ("3.5 beer\tb", "beer"),
        (r"3.5,'5% \'old\', \"dry\"',b", "5% 'old', \"dry\""),
    ],
)
def test_arff_is_read_as_weka_reads_it(last, drink):
    head = "@relation r\n@attribute x real\n@attribute 'it\\'s' string\n@attribute y {a,b}\n@data\n"
    table = read_table(upload(head + "1.5,'red wine',a\n2.5,beer,b\n" * 5 + last))
    assert (table.features["it's"].iloc[-1], table.classes) == (drink, {"a": 5, "b": 6})


def test_a_partitioned_folder_is_one_table(tmp_path):
    LAB.to_parquet(tmp_path / "lab", partition_cols=["Town"])
    table = read_table(tmp_path / "lab")
    found = table.features.assign(Result=table.y).astype({"Town": "str"})[list(LAB)]
    expected = LAB.sort_values("Town", kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_a_named_index_in_parquet_is_not_the_last_column():
    frame = pd.DataFrame({"site": ["a", "a", "b"], "x": [1.5, 2.5, 0.5], "y": ["u", "v", "u"]})
    table = read_table(upload(saved(frame.set_index("site").to_parquet)))
    assert (table.schema.columns, table.target) == (("site", "x", "y"), "y")
