"""How each face spells an option.

A message names an option as `--name`, which is how the command line spells it, and is the field
`name` of `ReadOptions` or `Plan`. The app shows the label of its control instead.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import fields
from itertools import chain
from typing import TYPE_CHECKING

from pnn_fast.workflow import shell
from pnn_fast.workflow.reading import ReadOptions

if TYPE_CHECKING:
    from pnn_fast.workflow.evaluation.plan import Plan

ROLES = {
    "feature": "Input",
    "target": "Outcome",
    "id": "ID",
    "group": "Group",
    "time": "Time",
    "ignored": "Leave out",
}
APP_VALUES = {
    "task": {"classification": "Classes", "regression": "A quantity"},
    "case": {"merge": "Are the same", "keep": "Are different"},
    "metric": {"balanced_accuracy": "Balanced accuracy"},
}
APP_LABELS = {
    "task": "The outcome is",
    "case": "“Pass” and “PASS”",
    "categorical": "Use as categories",
    "group-pattern": "Part naming the group",
    "independent": "The rows are unrelated",
    "metric": "Judge by",
    "positive": "The class to find",
    "count": "How many recipes",
    "published": "As published",
    "na": "More words for a gap",
    "header": "The first row",
    "no-header": "The first row",
    "sheet": "Sheet",
    "skip-rows": "Rows to skip",
    "delimiter": "Delimiter",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
}

_APP_PHRASES = {
    "named by --drop": "as you chose",
    "named by --id": "an ID, as you chose",
    " To use it, remove it from --drop.": "",
    " To use it, remove it from --group and --id.": "",
    ' "pnn-fast evaluate" can test it.': "",
}
# Users' own text stands in double quotes, and is matched only to be passed over.
_OPTION = re.compile(
    "|".join(
        [
            f"(?P<phrase>{'|'.join(map(re.escape, _APP_PHRASES))})",
            r"(?P<use>pass --feature[ =].*(?=\.$))",
            r'"[^"]*"',
            r"(?P<verb>[Pp]ass |give )?(?<![\w-])--(?P<name>[a-z]+(?:-[a-z]+)*)"
            rf"(?P<equals>=)?(?: (?P<value>{'|'.join(chain(*APP_VALUES.values()))})\b)?",
        ]
    ),
    re.MULTILINE,
)


def for_app(message: str) -> str:
    """A note, caution or error, with each option named as the app labels it.

    Examples
    --------
    >>> for_app('If "--drop" is not known in time, leave it out (--drop).')
    'If "--drop" is not known in time, leave it out (the role “Leave out”).'
    >>> for_app("If it holds classes, pass --task classification.")
    'If it holds classes, choose “Classes” under “The outcome is”.'
    >>> for_app('Left out "day": dates. To use it, pass --feature day.')
    'Left out "day": dates. To use it, give it the role “Input”.'
    """
    return _OPTION.sub(_as_in_app, message)


def _as_in_app(match: re.Match[str]) -> str:
    if match["phrase"]:
        return _APP_PHRASES[match["phrase"]]
    if match["use"]:
        return f"give it the role “{ROLES['feature']}”"
    name = "ignored" if match["name"] == "drop" else match["name"]
    if name in ROLES:
        control = f"the role “{ROLES[name]}”"
    elif name in APP_LABELS:
        control = APP_LABELS[name] if "“" in APP_LABELS[name] else f"“{APP_LABELS[name]}”"
    else:
        return match[0]
    if value := APP_VALUES.get(name, {}).get(match["value"]):
        control = f"“{value}” under {control}"
    verb = ("Choose " if match["verb"][0] == "P" else "choose ") if match["verb"] else ""
    return verb + control + (": " if match["equals"] else "")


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
