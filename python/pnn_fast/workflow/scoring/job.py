"""What is done to each part of the input, on whichever thread or worker it lands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import Batch, Piece
from pnn_fast.workflow.reading.layout.rows import only_cases
from pnn_fast.workflow.scoring.inputs import BadRow
from pnn_fast.workflow.scoring.scorer import Scorer, Tally
from pnn_fast.workflow.scoring.writing import Block, Format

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
    skipped: dict[str, tuple[int, str]]  # by the reason: how many rows, and where the first is


@dataclass(frozen=True)
class Job:
    """Read, score and encode. It is sent to each worker once."""

    scorer: Scorer
    kept: list[str]
    flag: bool
    file_format: Format

    def __call__(self, part: Part) -> Iterator[Result]:
        batches = [part.rows] if isinstance(part.rows, Batch) else self.read(part.rows, part.kept)
        return (self._score(batch, part) for batch in batches)

    def read(self, piece: Piece, kept: list[str]) -> Iterator[Batch]:
        """The piece's cases, in batches that the model can take."""
        inputs = self.scorer.inputs
        columns = [*inputs.schema.features, *kept]
        specs = [spec for spec in inputs.specs if spec.name not in kept]
        known = set(chain(inputs.schema.classes, *(spec.categories for spec in inputs.specs)))
        most = max(_WORKING_CELLS // self.scorer.width, 1)
        # The word "Total" may stand in any column.
        for batch in piece.batches() if piece.has_foot else piece.batches(columns, specs):
            cases = only_cases(batch, columns, has_foot=piece.has_foot, known=known)
            for start in range(0, max(len(cases), 1), most):
                some = cases.take(np.arange(start, min(start + most, len(cases))))
                yield replace(some, skipped={}) if start else some

    def schema(self, kept_types: Sequence[pa.DataType]) -> pa.Schema:
        """The output's columns."""
        outputs = self.scorer.empty().schema
        if clashes := [name for name in self.kept if name in outputs.names]:
            raise UserError(f"{quoted(clashes[0])} cannot be kept: the output has such a column.")
        return pa.schema([*zip(self.kept, kept_types, strict=True), *outputs])

    def _score(self, batch: Batch, part: Part) -> Result:
        try:
            outputs, tally = self.scorer.score(batch, flag=self.flag)
        except BadRow as error:
            raise BadRow(f"{error}\nCorrect it, or pass --on-bad-row flag to go on.") from None
        columns = [*(batch.cells[name] for name in part.kept), *outputs.columns]
        block = self.file_format.prepare(pa.table(columns, [*self.kept, *outputs.column_names]))
        skipped = {
            why: (len(rows), f"{batch.layout.file}, row {rows[0]}")
            for why, rows in batch.skipped.items()
            if rows
        }
        return Result(block, tally, float(np.interp(batch.progress, (0, 1), part.span)), skipped)
