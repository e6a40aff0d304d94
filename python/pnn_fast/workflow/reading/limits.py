"""How large a table may be. docs/tables.md states these figures."""

from typing import NamedTuple

from pnn_fast.workflow.errors import UserError


class Limit(NamedTuple):
    most: int
    what: str
    advice: str

    def check(self, count: int, where: str) -> None:
        if count > self.most:
            raise UserError(f"{where} has more than {self.most:,} {self.what}. {self.advice}")


COLUMNS = Limit(25_000, "columns", "Each case should be a row, and each measurement a column.")
ROW_BYTES = Limit(16_000_000, "bytes in one row", "Look there for a quote that is never closed.")
CELLS = Limit(50_000_000, "cells", "Train on a sample of its rows.")
BYTES = Limit(2_000_000_000, "bytes of data", "Train on a sample of its rows.")
SHEET_CELLS = Limit(
    20_000_000, "cells in a sheet", "Delete any stray cell far from the table, or save it as CSV."
)
WORKBOOK_BYTES = Limit(1_000_000_000, "bytes when unpacked", "Save the table as CSV.")
CATEGORIES = Limit(1_000, "categories", "If it names groups of rows, see --group.")
CLASSES = Limit(1_000, "classes", "Name the column to predict with --target.")
