"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from docs import write_api
from pnn_fast import workflow
from pnn_fast.cli import main
from pnn_fast.cli.arguments import parser
from tests.cases import parts

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


def examples(name):
    return re.findall(r"^```python\n(.*?)^```", PAGES[name].read_text("utf-8"), re.M | re.S)


@pytest.fixture
def tutorial_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table in (ROOT / "docs" / "tutorials").glob("*.csv"):
        shutil.copy(table, tmp_path)


@pytest.mark.usefixtures("tutorial_tables")
@pytest.mark.parametrize("name", [name for name in PAGES if examples(name)])
def test_examples_run(name):
    plt.switch_backend("Agg")
    namespace = {"__name__": "__main__"}
    for example in examples(name):
        exec(compile(example, name, "exec"), namespace)
    plt.close("all")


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


def without_figures(text):
    """Each line's words. Figures and the widths of columns may differ between machines."""
    return [re.sub(r"\d[\d.]*", "0", line).split() for line in text.splitlines() if line.strip()]


@pytest.mark.usefixtures("tutorial_tables")
@pytest.mark.parametrize("name", ["docs/tutorials/app.md", "docs/tutorials/command-line.md"])
def test_tutorials_print_what_they_quote(name, capsys):
    for words in commands(name):
        if words != ["app"]:
            assert main(words) == 0, words
    printed = without_figures(capsys.readouterr().out)
    quoted = re.findall(r"^```text\n(.*?)^```", PAGES[name].read_text("utf-8"), re.M | re.S)
    assert [line for line in without_figures("".join(quoted)) if line not in printed] == []


def test_the_app_has_the_labels_that_its_tutorial_names():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "python").rglob("*.py"))
    labels = re.findall(r"\*\*(.+?)\*\*", PAGES["docs/tutorials/app.md"].read_text("utf-8"))
    assert labels
    assert [label for label in labels if f'"{label}' not in source] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings(name):
    page = PAGES[name]
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_workflow_has_its_plots():
    assert callable(workflow.plots.roc_plot)


def test_the_api_page_follows_the_docstrings():
    assert write_api.PAGE.read_text("utf-8") == write_api.page(), "run: python docs/write_api.py"
