"""What is done to each part of the input, on whichever thread or worker it lands."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import Batch, Piece
from pnn_fast.workflow.reading.text import quoted
from pnn_fast.workflow.scorer import BadRow, Scorer, Tally
from pnn_fast.workflow.writing import Block, Format

_WORKING_CELLS = 2_000_000
"""The most cells in a batch at the model's widest step: a few categories can make hundreds."""


class Part(NamedTuple):
    """Some rows of one file: read already, or for a worker to read."""

    rows: Batch | Piece
    kept: list[str]  # as this file spells them
    span: tuple[float, float]  # the file's share of the whole input, from and to


class Result(NamedTuple):
    block: Block
    tally: Tally
    progress: float


@dataclass(frozen=True)
class Job:
    """Read, score and encode. It is sent to each worker once."""

    scorer: Scorer
    kept: list[str]
    flag: bool
    file_format: Format

    def __call__(self, part: Part) -> list[Result]:
        batches = [part.rows] if isinstance(part.rows, Batch) else self.read(part.rows, part.kept)
        return [self._score(batch, part) for batch in batches]

    def read(self, piece: Piece, kept: list[str]) -> Iterator[Batch]:
        """The piece's features and kept columns, in batches that the model can take."""
        inputs = self.scorer.inputs
        numbers = [name for name in inputs.numeric if name not in kept]
        most = max(_WORKING_CELLS // self.scorer.width, 1)
        for batch in piece.batches([*inputs.schema.features, *kept], numbers):
            for start in range(0, len(batch), most):
                yield _sliced(batch, start, start + most)

    def without_rows(self) -> Block:
        """The output for an input that has only a header."""
        outputs = self.scorer.empty()
        if clashes := [name for name in self.kept if name in outputs.column_names]:
            raise UserError(f"{quoted(clashes[0])} cannot be kept: the output has such a column.")
        return self._block([pa.array([], pa.string())] * len(self.kept), outputs)

    def _score(self, batch: Batch, part: Part) -> Result:
        try:
            outputs, tally = self.scorer.score(batch, flag=self.flag)
        except BadRow as error:
            raise BadRow(f"{error}\nCorrect it, or pass --on-bad-row flag to go on.") from None
        block = self._block([batch.cells[name] for name in part.kept], outputs)
        return Result(block, tally, float(np.interp(batch.progress, (0, 1), part.span)))

    def _block(self, kept: list[pa.Array], outputs: pa.Table) -> Block:
        table = pa.table([*kept, *outputs.columns], [*self.kept, *outputs.column_names])
        return self.file_format.prepare(table)


def _sliced(batch: Batch, start: int, stop: int) -> Batch:
    if stop - start >= len(batch):
        return batch
    # Taken, not sliced: a slice is pickled with all the rows that it shares memory with.
    indices = np.arange(start, min(stop, len(batch)))
    faults = {index - start: why for index, why in batch.faults.items() if start <= index < stop}
    return replace(batch, cells=batch.cells.take(indices), rows=batch.rows[indices], faults=faults)
