"""What differs on Windows, most of it brought about on any system."""

import ctypes
import errno
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pnn_fast.cli import main, terminal
from pnn_fast.workflow import shell
from tests.cases import parts


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts().rename(columns={"noise": "硬度"}).to_csv("cases.csv", index=False)


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\lab\Größe.csv", r"C:\lab\Größe.csv"),
        ("it's", '"it\'s"'),
        ("R&D", '"R&D"'),
        ("UTS (MPa)", '"UTS (MPa)"'),
        (r"^(.+)_\d+$", r'"^(.+)_\d+$"'),
        ('5" & up', '"5"" & up"'),
        ("my cases\\", '"my cases\\\\"'),
        ("", '""'),
        ("C (%)", '"C (%)"'),
        ("%Cd% in ash", '"%Cd"%" in ash"'),
    ],
)
def test_a_word_is_quoted_for_cmd(word, typed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = shell.joined(["pnn-fast", word])
    assert line == f"pnn-fast {typed}"


def test_this_systems_shell_gives_each_word_back(monkeypatch):
    monkeypatch.setenv("Cd", "expanded")
    words = ["%Cd% in ash", "%Cd:e=x%", "$Cd", "C (%)", "R&D|<>^", '5" & up', "a b\\", "硬度", ""]
    echo = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    assert json.loads(subprocess.check_output(shell.joined(echo + words), shell=True)) == words


def test_piped_text_keeps_its_names(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", pipe)
    terminal.pipe_in_utf8()
    assert main(["inspect", "cases.csv"]) == 0
    assert "硬度" in pipe.buffer.getvalue().decode()


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_closed_pipe_is_no_error_to_report(form, capsys, monkeypatch):
    class Closed(io.StringIO):
        def write(self, _):
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

        def fileno(self):
            return stand_in.fileno()

    with open("pipe", "wb") as stand_in, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", Closed())
        assert main(["inspect", "cases.csv", *form]) == 1
    assert not capsys.readouterr().err


def test_an_output_that_is_open_elsewhere_is_named_before_the_work(capsys, monkeypatch):
    def open_unless_held(path, mode="r", *more, **options):
        if path.name == "model.pnn" and mode != "rb":
            raise PermissionError(errno.EACCES, "Access is denied", str(path))
        return open(path, mode, *more, **options)

    Path("model.pnn").touch()
    monkeypatch.setattr(Path, "open", open_unless_held)
    assert main(["train", "absent.csv", "-o", "model.pnn"]) == 1
    assert "model.pnn: It is read-only, or open in a program such as" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows lets a program hold a file")
def test_a_file_that_excel_holds_can_be_read_but_not_replaced(capsys):
    assert main(["train", "cases.csv", "--scheme", "logit", "-o", "model.pnn"]) == 0
    Path("held.csv").write_bytes(before := Path("cases.csv").read_bytes())
    read_and_write, share_reading, existing = 0xC000_0000, 1, 3
    windows = ctypes.WinDLL("kernel32")
    held = windows.CreateFileW("held.csv", read_and_write, share_reading, None, existing, 0, None)
    try:
        assert main(["predict", "model.pnn", "held.csv", "-o", "scored.csv"]) == 0
        assert main(["predict", "model.pnn", "cases.csv", "-o", "held.csv"]) == 1
    finally:
        windows.CloseHandle(held)
    assert "held.csv: It is read-only, or open in a program such as" in capsys.readouterr().err
    assert Path("held.csv").read_bytes() == before
