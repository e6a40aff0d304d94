"""Which column is predicted, which are learnt from, and which are left out."""

from dataclasses import dataclass, field

from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.columns import FileColumn
from pnn_fast.workflow.reading.groups import column_matching
from pnn_fast.workflow.reading.options import ReadOptions, Schema
from pnn_fast.workflow.reading.text import find_column


@dataclass
class Roles:
    features: list[str] = field(default_factory=list)
    numeric: set[str] = field(default_factory=set)
    ignored: dict[str, str] = field(default_factory=dict)
    ids: list[str] = field(default_factory=list)
    group: str | None = None


def _named(options: ReadOptions, batch: Batch) -> dict[str, set[str]]:
    """The columns that each option names."""
    given = {
        "--id": options.id,
        "--drop": options.drop,
        "--group": () if options.group is None else (options.group,),
        "--feature": options.feature,
        "--categorical": options.categorical,
    }
    return {option: {_find(name, option, batch) for name in given[option]} for option in given}


def _find(wanted: str, option: str, batch: Batch) -> str:
    try:
        return find_column(wanted, batch.layout.columns)
    except UserError as error:
        raise UserError(f"{batch.layout.file}, {option}: {error}") from None


def find_target(
    batch: Batch, options: ReadOptions, schema: Schema | None, notes: list[str]
) -> FileColumn:
    """The column to predict. By default it is the last that no option gives another role."""
    names = batch.layout.columns
    if schema:
        name = _find(schema.target, "the column to predict", batch)
        return FileColumn(batch, name, names.index(name))
    taken = {name: option for option, named in _named(options, batch).items() for name in named}
    taken = {name: option for name, option in taken.items() if option != "--categorical"}
    if options.target is not None:
        name = _find(options.target, "--target", batch)
        if name in taken:
            raise UserError(f"{quoted(name)} is named by both --target and {taken[name]}.")
    else:
        columns = (FileColumn(batch, name, index) for index, name in enumerate(names))
        plain = (column for column in columns if column.is_plain)
        free = [c.name for c in plain if not (c.name in taken or c.is_margin or c.is_index)]
        if not free:
            raise UserError(f"{batch.layout.file} has no column left to predict.")
        name = free[-1]
        which = "the last column" if name == names[-1] else "the last column with no other role"
        notes.append(f"Took {which}, {quoted(name)}, as the one to predict (--target).")
    return FileColumn(batch, name, names.index(name))


def assign_roles(
    columns: dict[str, FileColumn], target: str, options: ReadOptions, schema: Schema | None
) -> Roles:
    others = {name: column for name, column in columns.items() if name != target}
    if schema:
        unused = dict.fromkeys((n for n in others if n not in schema.features), "not in the model")
        group = options.group and find_column(options.group, schema.columns)
        group = group if group in unused else None
        return Roles(list(schema.features), set(schema.numeric), unused, group=group)

    batch = columns[target].batch
    named = _named(options, batch)
    roles = Roles(group=next(iter(named["--group"]), None))
    for name, column in others.items():
        if name in named["--drop"]:
            roles.ignored[name] = "named by --drop"
        elif name in named["--id"] or name == roles.group:
            roles.ignored[name] = "names the groups" if name == roles.group else "named by --id"
            roles.ids.append(name)
        elif not column.is_plain:
            roles.ignored[name] = "neither numbers nor text"
        elif name in named["--feature"] | named["--categorical"]:
            roles.features.append(name)
        elif column.is_empty:
            roles.ignored[name] = "empty"
        elif column.is_margin:
            roles.ignored[name] = "remarks with no heading"
        elif column.holds_dates():
            roles.ignored[name] = "dates or times"
        elif column.hides_numbers():
            raise column.bad_cell(", or see --categorical and --drop", column.is_word)
        elif column.holds_units():
            raise UserError(
                f"{column.place} has units in its cells, like {quoted(column.words()[0][0])}.\n"
                "Move them to the header, or see --categorical and --drop."
            )
        elif reason := column.why_an_id():
            roles.ignored[name] = reason
            roles.ids.append(name)
        else:
            roles.features.append(name)
    roles.numeric = {
        name
        for name in set(roles.features) - named["--categorical"]
        if columns[name].holds_quantities
    }
    if options.group_pattern is not None and not roles.group:
        ids = [columns[name] for name in roles.ids]
        roles.group = column_matching(options.group_pattern, ids).name
    if not roles.features:
        name, why = next(iter(roles.ignored.items()))
        raise UserError(
            f"{batch.layout.file} has no column to learn from: {quoted(name)} is left out ({why})."
            "\nTo use a column whatever it looks like, name it with --feature."
        )
    return roles
