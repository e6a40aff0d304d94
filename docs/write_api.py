"""Writes docs/api.md from the docstrings: python docs/write_api.py."""

import inspect
import re
import textwrap
from functools import reduce
from pathlib import Path
from typing import Any

import pnn_fast

PAGE = Path(__file__).with_name("api.md")
BATCH = ["workflow.score_files", "dask.predict"]
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def signature(name: str, item: Any) -> str:
    parameters = inspect.signature(item).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"`{name}{inspect.Signature(bare)}`"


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


def methods(owner: type) -> str:
    """One line for each public method that we wrote."""
    return "\n".join(
        f"- {signature(name, method)}: {(inspect.getdoc(method) or '').partition(chr(10))[0]}"
        for name, method in inspect.getmembers(owner, inspect.isroutine)
        if not name.startswith(("_", "set_"))
        and getattr(method, "__module__", "").startswith("pnn_fast")
    )


def page() -> str:
    names = [*sorted(pnn_fast.__all__, key=str.lower), *BATCH]
    parts = [
        "# API",
        "Written from the docstrings by `python docs/write_api.py`. Other names are private.",
        ", ".join(f"[{name}](#{name.lower().replace('.', '')})" for name in names),
    ]
    for name in names:
        item: Any = reduce(getattr, name.split("."), pnn_fast)
        parts += [f"## {name}", signature(name, item), *markdown(inspect.getdoc(item) or "")]
        if inspect.isclass(item):
            parts += ["**Methods**", methods(item)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
