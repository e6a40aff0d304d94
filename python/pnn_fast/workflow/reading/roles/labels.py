"""The column to predict: whether it holds classes or a quantity, and which rows have a value."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pnn_fast.columns.spelling import LABEL_GAPS, NUMBER_GAPS, TEXT_GAPS, match_spellings
from pnn_fast.wording import listed, quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Task
from pnn_fast.workflow.reading.roles.column import FileColumn, merge_spellings

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # Not 007, which must come back as written.


class Labels(NamedTuple):
    task: Task
    y: np.ndarray  # for the rows that have one
    present: np.ndarray  # for all rows
    notes: list[str]


def read_labels(
    columns: Collection[FileColumn], options: ReadOptions, schema: Schema | None
) -> Labels:
    """Several targets are quantities, in the columns of `y`. A row needs only one of them."""
    if len(columns) == 1:
        return _read_one(next(iter(columns)), options, schema)
    for column in columns:
        if options.task == "classification" or not (column.is_numeric or column.is_empty):
            raise UserError(f"{column.place}: only quantities can be predicted together.")
        if not schema:  # A test file may lack one altogether.
            _read_one(column, replace(options, task="regression"), None)
    y = np.column_stack([column.checked_numbers() for column in columns])
    present = ~np.isnan(y).all(axis=1)
    return Labels("regression", y[present], present, [])


def _read_one(column: FileColumn, options: ReadOptions, schema: Schema | None) -> Labels:
    notes = []
    task = options.task
    if schema:
        task = "classification" if schema.classes else "regression"
    elif task is None:
        task = _guess_task(column)
        if column.is_numeric or column.hides_numbers:
            meaning = "classes" if task == "classification" else "a quantity"
            notes.append(f"Took the numbers in {quoted(column.name)} as {meaning} (--task).")
            column.checked_numbers()

    if task == "regression":
        values = column.checked_numbers()
        present = ~np.isnan(values)
        y = values[present]
    else:
        y, present = _classes(column, options, schema, notes)
    if not present.any():
        raise UserError(f"{column.place} is empty. Name the column to predict with --target.")
    if not schema and (y == y[0]).all():
        kind = "class" if task == "classification" else "value"
        remedy = "Add other cases" if present.all() else "Fill in its gaps"
        raise UserError(
            f"{column.place} has only one {kind}, {quoted(str(y[0]))}, so there is nothing to "
            f"learn. {remedy}, or name another column with --target."
        )
    return Labels(task, y, present, notes)


def _guess_task(column: FileColumn) -> Task:
    """Numbers are classes if they are few and whole, or count up as codes do."""
    if not column.is_numeric:
        return "classification"
    distinct = column.distinct_numbers
    rows_each = len(column.batch) / len(distinct)
    few = len(distinct) <= 10 and rows_each >= 2
    codes = len(distinct) <= 30 and rows_each >= 5 and distinct[0] in (0, 1)
    codes = codes and (np.diff(distinct) == 1).all()
    is_classes = len(distinct) <= 2 or (column.is_whole and (few or codes))
    return "classification" if is_classes else "regression"


def _classes(
    column: FileColumn, options: ReadOptions, schema: Schema | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    # Among numbers NA can only be a gap. Among words it may be North America.
    texts, codes = column.words(TEXT_GAPS)
    written = None
    values = [column.notation.number(text) for text in texts]
    known = map(str.lower, schema.classes if schema else ())
    if not np.isfinite(values).all() or not TEXT_GAPS.isdisjoint(known):
        texts, codes = column.words(LABEL_GAPS)
        if doubtful := [text for text in texts if text.lower() in NUMBER_GAPS]:
            notes.append(f"Took {listed(doubtful)} as a class (--na if it means no label).")
    elif column.is_numeric and not column.is_whole and options.case != "keep":
        # 1.1 and 1.10 may be two codes.
        written, texts = texts, [np.format_float_positional(value, trim="-") for value in values]
    present = codes >= 0
    limits.CLASSES.check(len(texts), column.place)

    if schema:
        matches = zip(texts, match_spellings(texts, schema.classes), strict=True)
        texts = [schema.classes[index] if index >= 0 else text for text, index in matches]
    else:
        if not options.task and len(texts) > 20 and 2 * len(texts) > present.sum():
            raise UserError(
                f"{column.place} has another value in most rows, so it does not hold classes. "
                "Name the column to predict with --target."
            )
        spellings = zip(texts, written or texts, strict=True)
        texts, merges, rivals = merge_spellings(column.name, texts, codes, options.case)
        notes += merges
        if rivals:
            alike = [spelling for text, spelling in spellings if text in rivals[0]]
            raise UserError(
                f"{column.place} has the labels {listed(alike)}, and none is rare.\n"
                "Pass --case keep if they are different classes, or --case merge if they are one."
            )
    if all(map(_INTEGER.fullmatch, [*texts, *(schema.classes if schema else ())])):
        return np.array([int(text) for text in texts], np.int64)[codes[present]], present
    return np.array(texts, object)[codes[present]], present
