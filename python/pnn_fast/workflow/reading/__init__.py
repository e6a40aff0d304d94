"""Tables as people save them: delimited text, ARFF, workbooks and Parquet.

`open_table` settles a file's layout from its first rows, and streams the rest as Arrow batches.
`read_table` takes those batches whole and gives each column its role, ready for training.
"""

from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.files import SUFFIXES, open_table
from pnn_fast.workflow.reading.formats.pieces import Piece
from pnn_fast.workflow.reading.formats.sources import TableFile
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Source, Upload
from pnn_fast.workflow.reading.roles.groups import Key
from pnn_fast.workflow.reading.table import Table, read_table
from pnn_fast.workflow.reading.text import find_column, to_text

__all__ = [
    "SUFFIXES",
    "Batch",
    "Key",
    "Piece",
    "ReadOptions",
    "Schema",
    "Source",
    "Table",
    "TableFile",
    "Upload",
    "find_column",
    "open_table",
    "read_table",
    "to_text",
]
