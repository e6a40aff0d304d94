"""How many rows a scheme can be given in a comparison, without holding up all the others."""

from pnn_fast.workflow.reading import Table


def affordable_rows(name: str, table: Table) -> int:
    return len(table.y)
