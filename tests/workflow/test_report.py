import base64
import hashlib
import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from string import ascii_uppercase
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from pnn_fast.workflow import Plan, Upload, compare, plots, report, train, verdict
from pnn_fast.workflow.reporting.exports import drawn
from tests.cases import parts, table_of

SCRIPT, MATH = "<script>x()</script>", r"$\frac{a$"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)
        self.images = {each["alt"]: each["src"] for tag, each in self.tags if tag == "img"}

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def words_in(self, title):
        drawing = ElementTree.fromstring(base64.b64decode(self.images[title].partition(",")[2]))
        return [text.text for text in drawing.iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture(scope="module")
def hostile():
    cases = parts(labels=(SCRIPT, MATH)).rename(columns={"width": MATH, "grade": "<b>grade"})
    plan = Plan(("logit", "linear-svc"), folds=2, pass_class=SCRIPT, max_escape=0.1)
    model, result = train(table_of(cases, name="<i>.csv"), plan)
    files = [Upload("<u>.csv", b"bytes")]
    return result, Page(report(result, "pnn-fast train '<i>.csv'", model=model, files=files))


def test_the_report_has_every_part(hostile):
    result, page = hostile
    assert list(page.images) == [
        "What drives it",
        "The schemes side by side",
        "ROC of each scheme",
        "Confusion matrix",
        "ROC",
        "Calibration",
        "Effect of each input",
        "Permutation importance",
    ]
    digest = hashlib.sha256(b"bytes").hexdigest()
    for words in (verdict(result), *result.table.notes, "Cost:", "train '<i>.csv'", digest):
        assert words in page.text


def test_the_report_refers_to_no_other_file(hostile):
    links = [
        value
        for _, each in hostile[1].tags
        for key, value in each.items()
        if key in ("src", "href")
    ]
    assert all(link.startswith("data:image/svg+xml;base64,") for link in links)
    assert not re.search(r"url\(|@import", hostile[1].text)


def test_text_from_the_table_stays_text(hostile):
    _, page = hostile
    assert not {"script", "i", "u"} & {tag for tag, _ in page.tags}
    assert SCRIPT in page.text
    assert "<b>grade" in page.text
    assert {SCRIPT, MATH} <= set(page.words_in("Confusion matrix"))
    assert MATH in page.words_in("Permutation importance")


def test_a_numeric_target_gets_its_own_plots():
    cases = parts().drop(columns="grade")
    page = Page(report(compare(table_of(cases), Plan(("ridge",))), "the command"))
    assert list(page.images) == [
        "What drives it",
        "Predictions and errors",
        "Effect of each input",
        "Permutation importance",
    ]


def test_sigma_curves_are_for_a_scheme_that_has_a_sigma():
    assert "Sigma curves" in Page(report(compare(table_of(parts()), Plan(("pnn",))), "")).images


def test_two_visitors_drawing_at_once_keep_their_text_and_leave_the_settings_alone():
    def draw(_):
        figure = Figure((1, 1))
        figure.text(0, 0, "word")
        return drawn(figure, "svg")

    before = dict(matplotlib.rcParams.items())
    with ThreadPoolExecutor(4) as pool:
        assert all(b">word</text>" in drawing for drawing in pool.map(draw, range(40)))
    assert dict(matplotlib.rcParams.items()) == before


def test_the_confusion_matrix_has_true_classes_in_its_rows():
    cases = parts(labels=("a", "a", "b"), gap=0).assign(width=1.0, noise=np.arange(90) % 5)
    ax = plots.confusion_plot(compare(table_of(cases), Plan(("logit",)))).axes[0]
    assert {text.get_position(): text.get_text() for text in ax.texts} == {
        (0, 0): "60",
        (0, 1): "30",
        (1, 0): "0",
        (1, 1): "0",
    }


def test_26_long_labels_do_not_overlap_and_the_roc_names_a_few():
    labels = [f"{letter} grade of alloy" for letter in ascii_uppercase]
    result = compare(table_of(parts(260, labels)), Plan(("pnn",), {"sigma": 0.03}))
    figure = plots.confusion_plot(result)
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert len(boxes) == 26
    assert all(box.count_overlaps(boxes) == 1 and box.x0 >= 0 for box in boxes)
    assert len(plots.roc_plot(result).axes[0].get_legend().texts) == 4
