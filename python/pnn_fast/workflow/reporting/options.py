"""How each face spells an option.

A message names an option as `--name`, which is how the command line spells it, and is the field
`name` of `ReadOptions` or `Plan`. The app shows the label of its control instead.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING

from pnn_fast.workflow import shell
from pnn_fast.workflow.reading import ReadOptions

if TYPE_CHECKING:
    from pnn_fast.workflow.evaluation.plan import Plan

APP_LABELS = {
    "target": "Column to predict",
    "task": "The outcome is",
    "case": "“Pass” and “PASS”",
    "id": "ID columns",
    "drop": "Leave out",
    "feature": "Always use",
    "categorical": "Use as categories",
    "group": "Patient or batch",
    "group-pattern": "Part naming the group",
    "time": "Date or order",
    "independent": "The rows are unrelated",
    "metric": "Judge by",
    "positive": "The class to find",
    "na": "More words for a gap",
    "header": "The first row",
    "no-header": "The first row",
    "sheet": "Sheet",
    "skip-rows": "Rows to skip",
    "delimiter": "Delimiter",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
}

# Users' own text stands in double quotes, and is matched only to be passed over.
_OPTION = re.compile(r'"[^"]*"|(?<![\w-])--([a-z]+(?:-[a-z]+)*)(=?)')


def for_app(message: str) -> str:
    """A note, caution or error, with each option named as the app labels it.

    Examples
    --------
    >>> for_app('If "--drop" is not known in time, leave it out (--drop).')
    'If "--drop" is not known in time, leave it out (“Leave out”).'
    """

    def label(match: re.Match[str]) -> str:
        if match[1] not in APP_LABELS:
            return match[0]
        text = APP_LABELS[match[1]]
        return (text if "“" in text else f"“{text}”") + (" " if match[2] else "")

    return _OPTION.sub(label, message)


def command_line(verb: str, file: str, options: ReadOptions, plan: "Plan", *more: str) -> str:
    """The `pnn-fast` command that repeats a run, quoted for this system's shell."""
    schemes = ["--scheme" if verb == "train" else "--schemes", ",".join(plan.schemes)]
    words = ["pnn-fast", verb, _as_path(file), *_words(options), *(schemes if plan.schemes else [])]
    for name, value in plan.params.items():
        words += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    return shell.joined([*words, *_words(plan, skip=("schemes", "params")), *more])


def evaluate_command(model: str, file: str, options: ReadOptions, *more: str) -> str:
    """The same for `evaluate`."""
    words = [_as_path(model), _as_path(file), *_words(options), *more]
    return shell.joined(["pnn-fast", "evaluate", *words])


def _as_path(file: str) -> str:
    return f"./{file}" if file.startswith("-") else file


def _words(choices: "ReadOptions | Plan", skip: tuple[str, ...] = ()) -> Iterator[str]:
    for choice in fields(choices):
        value, name = getattr(choices, choice.name), choice.name.replace("_", "-")
        if choice.name in skip or value == choice.default:
            continue
        if isinstance(value, bool):
            yield f"--{name}" if value else f"--no-{name}"
        else:
            for each in value if isinstance(value, tuple) else [value]:
                yield from shell.option(name, str(each))
