"""Whatever its cells hold, a text gives all its rows in order, or an error that names a line."""

import csv
import io
import re

import numpy as np
import pytest

from pnn_fast.workflow import ReadOptions, Upload, UserError
from pnn_fast.workflow.reading import Schema, open_table
from pnn_fast.workflow.reading.formats import decoding

AWKWARD = [
    *('"', '"', '"worn', 'pipe 3"', '""', '"ok"', 'the "old" one', '"new" seal', '5" x 3"'),
    *("a,b", "cracked, worn", "a;b", "a\tb", "1,5", "two\nlines", "é, then\n\nb", '"a\nb"', "\n"),
]
TABLES = 300


def random_table(rng):
    """A header and rows: a serial number, some numbers, and some remarks of which a few are odd."""
    n_rows, kinds = (
        rng.integers(3, 40),
        rng.permutation(["x", "remark", *rng.choice(["x", "remark"], rng.integers(3))]),
    )
    rows = [
        [
            f"{rng.normal():.2f}" if kind == "x" else str(rng.choice(["seen", "as new", ""]))
            for kind in kinds
        ]
        for _ in range(n_rows)
    ]
    remarks, near = np.flatnonzero(kinds == "remark"), rng.integers(n_rows)
    for _ in range(rng.integers(1, 6)):
        row = rng.choice([near, min(near + 1, n_rows - 1), rng.integers(n_rows)])
        rows[row][rng.choice(remarks)] = str(rng.choice(AWKWARD))
    table, place = (
        [[f"{kind}_{i}" for i, kind in enumerate(kinds)], *rows],
        rng.integers(len(kinds) + 1),
    )
    for serial, row in enumerate(table):
        row.insert(place, str(serial) if serial else "serial")
    return table


def read(text, header, rng, monkeypatch):
    """Each row's line and cells, from a file that is saved and cut in some way."""
    monkeypatch.setattr(decoding, "CHUNK_LETTERS", 1 << 20)
    saved = text.replace("\n", rng.choice(["\n", "\r\n"])).encode(rng.choice(["utf-8", "utf-16"]))
    schema = Schema(tuple(header), tuple(header[1:]), (), header[0], header=True)
    file = open_table(Upload("new", saved), schema=schema if rng.integers(2) else None)
    monkeypatch.setattr(decoding, "CHUNK_LETTERS", int(rng.integers(20, 2000)))
    rows = []
    for batch in file.batches():
        if batch.faults:
            raise UserError(batch.where(min(batch.faults)))
        rows += zip(batch.rows.tolist(), batch.cells.to_pylist(), strict=True)
    return rows


@pytest.mark.parametrize("delimiter", ",;\t")
def test_cells_that_a_program_quoted_come_back_whole_with_their_lines(delimiter, rng, monkeypatch):
    for _ in range(TABLES // 3):
        header, *rows = random_table(rng)
        text, expected = io.StringIO(), []
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]).item()
        writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=quoting)
        writer.writerow(header)
        for row in rows:
            expected.append((text.getvalue().count("\n") + 1, dict(zip(header, row, strict=True))))
            writer.writerow(row)
        assert read(text.getvalue(), header, rng, monkeypatch) == expected, text.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t")
def test_cells_as_people_type_them_lose_no_row(delimiter, rng, monkeypatch):
    refusals = []
    for _ in range(TABLES // 3):
        header, *rows = table = random_table(rng)
        text = "".join(delimiter.join(row) + "\n" for row in table)
        try:
            serials = [cells["serial"] for _, cells in read(text, header, rng, monkeypatch)]
        except UserError as error:
            refusals.append(str(error))
        else:
            assert serials == [row[header.index("serial")] for row in rows], text
    assert 0 < len(refusals) < TABLES // 3
    assert [message for message in refusals if not re.search(r"row \d", message)] == []


@pytest.mark.parametrize("delimiter", [",", "\t", ", ", " "])
@pytest.mark.parametrize("marks", [('"', '"'), ('"worn', '3"')])
@pytest.mark.parametrize("apart", [1, 50])
def test_two_stray_quotes_are_named_by_their_lines(delimiter, marks, apart):
    rows = [["remark", "a", "b"], *(["seen", f"{i}.5", str(i % 7)] for i in range(200))]
    rows[21][0], rows[21 + apart][0] = marks
    file = Upload("new", "\n".join(map(delimiter.join, rows)).encode())
    with pytest.raises(UserError, match=f"row 22: a quoted cell runs on to row {22 + apart}"):
        list(open_table(file).batches())


@pytest.mark.parametrize(
    "remark", ["12 High St,\nLondon, N1, UK", "worn, bent, chipped\nsee 3, 4, 5", "a,b\nc,d"]
)
def test_real_line_breaks_among_commas_are_one_cell(remark):
    text = "a,b,remark\n" + "1.5,2.5,seen\n" * 5 + f'3.5,4.5,"{remark}"\n'
    (batch,) = open_table(Upload("new", text.encode())).batches()
    assert batch.cells["remark"].to_pylist() == ["seen"] * 5 + [remark]


def test_stray_quotes_in_two_columns_are_an_error_and_not_one_bad_row():
    text = "a,first,second\n" + "1.5,seen,seen\n" * 5 + '2.5,seen,"\n3.5,",seen\n'
    with pytest.raises(UserError, match="row 7: a quoted cell runs on to row 8"):
        list(open_table(Upload("new", text.encode())).batches())


def test_a_long_cell_needs_no_change_to_the_csv_module():
    before, text = csv.field_size_limit(), f'a,b\n1,"{"x" * 200_000}"\n2\n'
    (batch,) = open_table(Upload("new", text.encode()), ReadOptions(header=True)).batches()
    assert len(batch.cells["b"][0].as_py()) == 200_000 > before == csv.field_size_limit()
