"""What a caller hands to the reader."""

import os
from dataclasses import dataclass, field
from typing import Literal

from pnn_fast.columns.notation import Form

Task = Literal["classification", "regression"]


@dataclass(frozen=True)
class Upload:
    """A file that is already in memory."""

    name: str
    data: bytes = field(repr=False)


Source = str | os.PathLike[str] | Upload


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what the reader would guess. Each is the command-line option of that name.

    A column or a sheet is given by its name, or by its position from 1.
    """

    # The layout of the file.
    encoding: str | None = None
    delimiter: str | None = None  # one character, "tab" or "space"
    decimal: str | None = None  # "." or ","
    sheet: str | None = None
    skip_rows: int = 0
    header: bool | None = None  # --header, --no-header
    na: tuple[str, ...] = ()  # more words for a gap

    # The roles of its columns.
    target: str | tuple[str, ...] | None = None  # several only if all are quantities
    task: Task | None = None
    case: Literal["keep", "merge"] | None = None  # for labels that differ only in case
    id: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    feature: tuple[str, ...] = ()  # use these, whatever they look like
    categorical: tuple[str, ...] = ()  # use these as categories, even if they hold numbers
    group: str | None = None
    group_pattern: str | None = None
    time: str | None = None  # the column that orders the rows
    independent: bool = False  # The rows are unrelated, so none are kept together.


@dataclass(frozen=True)
class Schema:
    """How a training file was read: the hints for reading new cases, however few."""

    columns: tuple[str, ...]  # all of them, in the file's order
    features: tuple[str, ...]
    numeric: tuple[str, ...]  # the features that hold numbers
    target: str
    header: bool
    classes: tuple[str, ...] = ()  # none, if the target is a quantity
    na: tuple[str, ...] = ()
    units: bool = False  # whether a row of units stood under the header
    forms: dict[str, Form] = field(default_factory=dict)  # of the numbers that are not plain
    more_targets: tuple[str, ...] = ()
    # How the file was spelled, which settles the same doubts about a new one.
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.more_targets)

    def order_of(self, n_columns: int) -> list[str]:
        """What so many unnamed columns must be: all, all but the targets, or the features."""
        unlabelled = [name for name in self.columns if name not in self.targets]
        orders = (self.columns, unlabelled, self.features)
        return next((list(names) for names in orders if len(names) == n_columns), [])
