"""Writes docs/api.md from the docstrings: python docs/write_api.py."""

import inspect
import re
import textwrap
from collections.abc import Container
from functools import reduce
from pathlib import Path
from typing import Any

import pnn_fast

PAGE = Path(__file__).with_name("api.md")
DASK = ["dask.predict", "dask.score_files"]
RESULTS = {"Comparison", "Evaluation", "Suggestions", "Sweep", "Table", "Units", "UserError"}
"""The workflow's classes that users receive, and never build."""
WORKFLOW_METHODS = {
    "Table": {"read_test", "summary", "take", "without"},
    "TableModel": {
        *("fit", "predict", "predict_proba", "predict_interval"),
        *("assess", "contributions", "similar"),
    },
}
"""Those that are for users. The rest serve the command and the app."""
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def signature(name: str, item: Any) -> str:
    parameters = inspect.signature(item).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    # A function's repr has its address, which differs from run to run.
    text = re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(bare)))
    return f"`{name}{text}`"


def entries(section: str) -> str:
    """numpydoc's "name : type" lines, each with an indented text, as a list."""
    items = []
    for head, text in re.findall(r"^(\S.*)\n?((?:(?: .*)?\n?)*?)(?=^\S|\Z)", section, re.MULTILINE):
        name, _, kind = head.partition(" : ")
        lines = textwrap.indent(textwrap.dedent(text).strip(), "  ")
        items.append(f"- `{name}`{f' ({kind})' if kind else ''}" + (f":\n{lines}" if lines else ""))
    return "\n".join(items)


def markdown(docstring: str) -> list[str]:
    summary, *sections = HEADING.split(docstring)
    parts = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
        else:
            is_prose = title in ("Notes", "References")
            parts += [f"**{title}**", body.strip() if is_prose else entries(body.strip())]
    return parts


def routines(owner: Any, only: Container[str] | None = None) -> str:
    """One line for each public method or function that we wrote for a class or a module."""
    home = owner.__name__ if inspect.ismodule(owner) else "pnn_fast"
    return "\n".join(
        f"- {signature(name, routine)}: {(inspect.getdoc(routine) or '').partition(chr(10))[0]}"
        for name, routine in inspect.getmembers(owner, inspect.isroutine)
        if not name.startswith(("_", "set_"))
        and getattr(routine, "__module__", "").startswith(home)
        and (only is None or name in only)
    )


def section(name: str) -> list[str]:
    item: Any = reduce(getattr, name.split("."), pnn_fast)
    package, _, short = name.rpartition(".")
    parts = [f"## {name}"]
    if callable(item) and short not in RESULTS:
        parts.append(signature(name, item))
    parts += markdown(inspect.getdoc(item) or "")
    if inspect.ismodule(item):
        parts += ["**Functions**", routines(item)]
    elif inspect.isclass(item) and (not package or short in WORKFLOW_METHODS):
        parts += ["**Methods**", routines(item, WORKFLOW_METHODS.get(short))]
    return parts


def page() -> str:
    workflow = sorted([*pnn_fast.workflow.__all__, "plots"], key=str.lower)
    groups = {
        "In `pnn_fast`": sorted(pnn_fast.__all__, key=str.lower),
        "With the `cli` extra": [f"workflow.{name}" for name in workflow],
        "With the `dask` extra": DASK,
    }
    parts = [
        "# API",
        "This page is written from the docstrings by `python docs/write_api.py`. A name that is"
        " neither here nor elsewhere in the manual is private.",
    ]
    for title, names in groups.items():
        links = (f"[{name}](#{name.lower().replace('.', '')})" for name in names)
        parts.append(f"**{title}:** {', '.join(links)}")
    parts += [part for names in groups.values() for name in names for part in section(name)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
