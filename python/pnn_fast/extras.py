"""The optional extras: whether one is installed, and the command that installs it."""

import re
import sys
from importlib.util import find_spec

_CLI = "chardet clevercsv jinja2 matplotlib pandas pyarrow python_calamine rich xlsxwriter"
_MODULES = {"cli": _CLI, "app": f"{_CLI} streamlit", "dask": f"{_CLI} dask distributed"}


def require(extra: str) -> None:
    """Raise ModuleNotFoundError, with what to type, unless the extra's packages are there."""
    for module in _MODULES[extra].split():
        if not _is_installed(module):
            message = f"This needs the extra pnn-fast[{extra}]. {_how_to_install(extra)}"
            raise ModuleNotFoundError(message, name=module)


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:
        return False


def _how_to_install(extra: str) -> str:
    """Its packages are named one by one: on a public index, pnn-fast may be anyone's."""
    from importlib import metadata

    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    try:
        requirements = metadata.requires("pnn-fast") or []
    except metadata.PackageNotFoundError:
        return f'In its source folder, run:\n{python} -m pip install ".[{extra}]"'
    wanted = re.compile(rf"""(?!pnn.fast)(.+?) *; *extra *== *["'](cli|{extra})["']""")
    packages = dict.fromkeys(f'"{found[1]}"' for found in map(wanted.match, requirements) if found)
    return f"To install it, run:\n{python} -m pip install {' '.join(packages)}"
