"""The inputs' values, or one error that names every column that cannot be read."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from pnn_fast.columns.spelling import match_spellings
from pnn_fast.wording import listed, quoted
from pnn_fast.workflow import shell
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.options import ReadOptions, Schema
from pnn_fast.workflow.reading.roles import Roles, assign_roles, find_targets
from pnn_fast.workflow.reading.roles.column import FileColumn, Unreadable, merge_spellings
from pnn_fast.workflow.reading.roles.labels import read_labels

_MOST_GAP_WORDS = 3
_MEANINGS = {
    "date": "dates",
    "day-first": "dates with the day first",
    "month-first": "dates with the month first",
    "duration": "durations",
}


def read_input(
    name: str, roles: Roles, options: ReadOptions, schema: Schema | None, notes: list[str]
) -> np.ndarray | pd.Categorical:
    column = roles.columns[name]
    if name not in roles.numeric:
        return _categories(column, options, notes)
    if not schema and column.form in _MEANINGS:
        notes.append(f"Read {quoted(name)} as {_MEANINGS[column.form]}, counted in seconds.")
    return column.checked_numbers(schema.forms.get(name, "plain") if schema else None)


def _categories(column: FileColumn, options: ReadOptions, notes: list[str]) -> pd.Categorical:
    texts, codes = column.words()
    if len(texts) > limits.CATEGORIES.most:
        fault = f" has more than {limits.CATEGORIES.most:,} categories"
        first = int((codes == limits.CATEGORIES.most).argmax())
        raise Unreadable(column, first, fault, limits.CATEGORIES.advice)
    texts, merges, rivals = merge_spellings(column.name, texts, codes, options.case)
    notes += merges
    for alike in rivals:
        notes.append(f"In {quoted(column.name)}, kept {listed(alike)} apart (--case merge).")
    if column.distinct_numbers.size and not column.is_numeric:
        notes.append(f"Took {quoted(column.name)} as categories: it mixes numbers and words.")
    categories = sorted(set(texts))
    order = np.array([*match_spellings(texts, categories), -1])
    return pd.Categorical.from_codes(order[codes], pd.Index(categories, dtype="str"))


def refusal(
    batch: Batch, targets: Collection[str], options: ReadOptions, schema: Schema | None
) -> UserError:
    """The error for a table with unreadable columns. It ends with options that are sure to work."""
    first, *others = slips = _slips(batch, options, schema)
    fault, remedy = str(first).splitlines()
    if others:
        places = ", ".join(f"{quoted(slip.column.name)} (row {slip.row})" for slip in others)
        fault += f" Also unreadable: {places}."
    words = Counter(word for slip in slips for word in slip.column.stray_words)
    gaps = [word for word, _ in words.most_common(_MOST_GAP_WORDS)]
    if gaps:  # With these as gaps, other columns may turn out to be numbers, and to have slips.
        layout = replace(batch.layout, na=(*batch.layout.na, *gaps))
        slips = _slips(replace(batch, layout=layout), options, schema)
    left = [slip.column.name for slip in slips]
    if set(targets) & set(left) or (left and schema):
        advice = "" if schema else " If the target holds classes, pass --task classification."
        return UserError(f"{fault}\n{remedy} Name any word for a gap with --na.{advice}")
    way_on = [word for gap in gaps for word in shell.option("na", gap)]
    way_on += [word for name in left for word in shell.option("drop", name)]
    meaning = f"read {listed(gaps)} as a gap" if gaps else ""
    meaning += " and " * bool(gaps and left) + "leave out what is unreadable" * bool(left)
    other = "" if schema else " (For categories, see --categorical.)"
    return UserError(f"{fault}\n{remedy}{other} Or, to {meaning}, pass: {shell.joined(way_on)}")


def _slips(batch: Batch, options: ReadOptions, schema: Schema | None) -> list[Unreadable]:
    slips, targets, cases = [], find_targets(batch, options, schema, []), batch
    try:
        cases = batch.take(np.flatnonzero(read_labels(targets.values(), options, schema).present))
    except Unreadable as slip:
        slips.append(slip)
    roles = assign_roles(cases, targets, options, schema)
    for name in roles.features:
        try:
            read_input(name, roles, options, schema, [])
            if name in roles.numeric and not schema:  # Rows with no label are the next to predict.
                column = roles.columns[name]
                FileColumn(batch, name, column.position).checked_numbers(column.form)
        except Unreadable as slip:
            slips.append(slip)
    return slips
