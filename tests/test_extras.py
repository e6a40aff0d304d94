import shlex
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

from pnn_fast.extras import require

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
EXTRAS = PROJECT["optional-dependencies"]


def command(extra):
    with pytest.raises(ModuleNotFoundError, match=rf"pnn-fast\[{extra}\]") as caught:
        require(extra)
    return shlex.split(str(caught.value).splitlines()[1], posix=False)


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_command_names_each_package_and_never_asks_an_index_for_ours(extra, monkeypatch):
    declared = [f"{each} ; extra == '{name}'" for name in EXTRAS for each in EXTRAS[name]]
    monkeypatch.setattr(metadata, "requires", lambda _: PROJECT["dependencies"] + declared)
    monkeypatch.setitem(sys.modules, "chardet", None)
    python, *words = (word.strip('"') for word in command(extra))
    assert (python, words[:3]) == (sys.executable, ["-m", "pip", "install"])
    assert set(words[3:]) == {*EXTRAS["cli"], *EXTRAS[extra]} - {"pnn-fast[cli]"}


def test_a_source_tree_is_installed_from_its_folder(monkeypatch):
    monkeypatch.setattr(metadata, "requires", lambda _: metadata.distribution("no such thing"))
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert command("dask")[-1] == '".[dask]"'
