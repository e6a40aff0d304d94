"""Opening a table in any format, and matching its columns to a model's."""

import os
from dataclasses import replace

from pnn_fast.columns.spelling import match_spellings
from pnn_fast.wording import counted, listed, quoted, suggestion
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.formats.delimited import open_text
from pnn_fast.workflow.reading.formats.parquet import open_parquet
from pnn_fast.workflow.reading.formats.sources import TableFile, blaming, name_of, open_bytes
from pnn_fast.workflow.reading.formats.workbooks import open_workbook
from pnn_fast.workflow.reading.layout import Layout
from pnn_fast.workflow.reading.numbers import OTHER_MARK
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Source, Upload

# For choosing among the files in a folder or a dialog. A file's format is told by its first bytes.
SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".data", ".dat", ".arff", ".gz"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq"),
)
_READERS = {b"PAR1": open_parquet, b"PK\3\4": open_workbook, b"\xd0\xcf\x11\xe0": open_workbook}


def open_table(
    source: Source, options: ReadOptions | None = None, schema: Schema | None = None
) -> TableFile:
    """Settle a file's layout from its first rows, so that the rest can be streamed.

    Parameters
    ----------
    source : path or Upload
        A file, or a folder of Parquet files.
    options : ReadOptions, optional
        Only those about the layout apply.
    schema : Schema, optional
        How a model's training file was read. The columns then take the model's names, and a
        feature that is missing is an error.

    Examples
    --------
    >>> from pnn_fast.columns import ColumnSpec
    >>> file = open_table(Upload("new.csv", b"Lot 4\\n\\nid;mass\\n007;1,5\\n008;2,25\\n"))
    >>> (batch,) = file.batches()
    >>> batch.cells["id"].to_pylist(), batch.codes(ColumnSpec("mass")), batch.rows
    (['007', '008'], array([1.5 , 2.25]), array([4, 5]))
    """
    options = options or ReadOptions()
    if options.decimal and options.decimal not in OTHER_MARK:
        raise UserError(f'--decimal is "." or ",", not {quoted(options.decimal)}.')
    if options.skip_rows < 0:
        raise UserError(f"--skip-rows cannot be {options.skip_rows}.")
    if schema:
        options = replace(options, na=(*schema.na, *options.na))
    reader = open_parquet  # A folder can be nothing else.
    if isinstance(source, Upload) or not os.path.isdir(source):
        with blaming(name_of(source)), open_bytes(source) as raw:
            if not raw.seekable():
                raise UserError(f"{name_of(source)} is a pipe. Save the table to a file first.")
            reader = _READERS.get(raw.read(4), open_text)
    file = reader(source, options, schema)
    if not schema:
        return file
    names = model_names(file.layout, schema, options, file.notes)
    decimals = dict(zip(names, file.layout.decimals.values(), strict=True))
    only_inputs = len(names) == len(schema.features)
    return replace(file, layout=replace(file.layout, decimals=decimals, only_inputs=only_inputs))


def model_names(
    layout: Layout, schema: Schema, options: ReadOptions, notes: list[str]
) -> list[str]:
    """The file's column names, spelled as the model spells them."""
    if not layout.header:
        if schema.header and options.header is None:
            raise UserError(
                f"{layout.file} has no header that names the model's columns "
                f"({listed(schema.features)}). If they are in that order, pass --no-header."
            )
        return _names_by_position(layout, schema)

    names = layout.columns
    absent = sorted(set(schema.columns) - set(names))
    spare = sorted(set(names) - set(schema.columns))
    matches = zip(absent, match_spellings(absent, spare), strict=True)
    respelled = {spare[index]: name for name, index in matches if index >= 0}
    names = [respelled.get(name, name) for name in names]
    present = set(names)
    missing = [name for name in schema.features if name not in present]
    if missing and not schema.header and present.isdisjoint(schema.columns):
        notes.append("Matched the columns by position, as the training file had no header.")
        return _names_by_position(layout, schema)
    if missing:
        spare = [name for name in spare if name not in respelled]
        hint = f" {suggestion(missing[0], spare)}" if spare else ""
        raise UserError(
            f"{layout.file} has no column {listed(missing)}, which the model needs.{hint}"
        )
    if twice := [name for name in schema.features if f"{name} (2)" in spare]:
        raise UserError(f"{layout.file} has two columns named {quoted(twice[0])}. Rename one.")
    return names


def _names_by_position(layout: Layout, schema: Schema) -> list[str]:
    if names := schema.order_of(len(layout.columns)):
        return names
    raise UserError(
        f"{layout.file} has {counted(len(layout.columns), 'column')}, and no names to match them "
        f"by. The model needs {len(schema.features)}, in this order: {listed(schema.features)}."
    )
