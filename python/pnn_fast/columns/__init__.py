"""One reading of a column, for arrays, pandas, Polars, Arrow and files.

    cells --infer_spec--> ColumnSpec, decided once
    cells, ColumnSpec --code_cells--> a number, a category's position, or NaN for a gap

No frame library is imported here: frames are reached through narwhals.
"""

from pnn_fast.columns.cells import Cells, column_names
from pnn_fast.columns.coding import CodedRows, code_cells, code_table
from pnn_fast.columns.inference import infer_spec
from pnn_fast.columns.notation import BAD, Notation
from pnn_fast.columns.spec import ColumnSpec

__all__ = [
    "BAD",
    "Cells",
    "CodedRows",
    "ColumnSpec",
    "Notation",
    "code_cells",
    "code_table",
    "column_names",
    "infer_spec",
]
