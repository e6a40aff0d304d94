"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from docs import write_api
from pnn_fast.cli import main
from pnn_fast.cli.arguments import parser
from tests.cases import parts

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


def examples(name):
    return re.findall(r"^```python\n(.*?)^```", PAGES[name].read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name)])
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    namespace = {"__name__": "__main__"}
    for example in examples(name):
        exec(compile(example, name, "exec"), namespace)


def commands(name):
    text = PAGES[name].read_text("utf-8")
    code = re.findall(r"^```sh\n(?s:.*?)^```|^    .*", text, re.M)
    lines = re.findall(r"^ *pnn-fast (.*)", "\n".join(code), re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("name", [name for name in PAGES if commands(name)])
def test_commands_name_real_options(name):
    for words in commands(name):
        parser().parse_args(words)


@pytest.mark.parametrize("name", ["docs/cli.md", "docs/batch.md"])
def test_commands_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = parts(40)
    ids = [f"R_S{row // 4}_{row}" for row in cases.index]
    cases.insert(0, "sample", ids)
    Path("archive").mkdir()
    for file, frame in {
        "cases.csv": cases,
        "cases.xlsx": cases,
        "new.csv": cases.drop(columns="grade"),
        "visits.csv": cases.assign(patient=cases.index // 4),
        "parkinsons.data": cases.rename(columns={"grade": "status"}),
        "screening.csv": cases.replace({"scrap": "malignant"}),
        "parts.csv": cases.replace({"good": "ok"}),
        **dict.fromkeys(["monday.csv", "tuesday.xlsx", "archive/1.csv"], cases.assign(id=ids)),
    }.items():
        (frame.to_excel if file.endswith(".xlsx") else frame.to_csv)(file, index=False)
    assert main(["train", "cases.csv", "--scheme", "logit", "-o", "model.pnn"]) == 0
    for words in commands(name):
        if "--scheduler" not in words:  # That one names the reader's own cluster.
            assert main(words) == 0, words


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files(name):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[name].read_text("utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_the_api_page_follows_the_docstrings():
    assert write_api.PAGE.read_text("utf-8") == write_api.page(), "run: python docs/write_api.py"
