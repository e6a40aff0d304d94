"""The page without a browser, in this process, where the fits can be counted."""

import pytest
from streamlit.testing.v1 import AppTest

from pnn_fast.app import example
from pnn_fast.workflow import TableModel, Upload
from tests.cases import parts


def script():
    from pnn_fast.app.page import page

    page()


def labelled(widgets, label):
    (widget,) = (each for each in widgets if each.label.startswith(label))
    return widget


def text(app):
    assert not app.exception
    return " ".join(each.proto.body for each in app.get("html"))


@pytest.fixture
def trained():
    app = AppTest.from_function(script, default_timeout=300).run()
    labelled(app.button, "Try an example").click().run()
    labelled(app.multiselect, "Schemes").set_value(["pnn", "logit"]).run()
    return labelled(app.button, "Compare these").click().run()


def test_only_a_training_button_or_another_scheme_fits_anything(trained, monkeypatch):
    fits, fit = [], TableModel.fit
    monkeypatch.setattr(TableModel, "fit", lambda *args: fits.append(args[0].scheme) or fit(*args))
    for title in ("ROC", "Calibration", "Effect of each input"):
        assert f'alt="{title}"' in text(labelled(trained.pills, "Plot").set_value(title).run())
    labelled(trained.selectbox, "The class to find").select("benign").run()
    assert "F1 are for &quot;benign&quot;" in text(trained)
    labelled(trained.radio, "Goal").set_value("Catch one bad class").run()
    assert "Goal:" in text(labelled(trained.selectbox, "The bad class").select("malignant").run())
    labelled(trained.selectbox, "Classifier").select("forest").run()
    assert "Scored 19 rows" in text(
        labelled(trained.toggle, "Use the example").set_value(True).run()
    )
    assert fits == []

    best, other = labelled(trained.selectbox, "Scheme to use").options
    for name in (other, best, other):
        labelled(trained.selectbox, "Scheme to use").select(name).run()
        assert f"The model is &quot;{name}&quot;" in text(trained)
    assert fits == [other]


def test_a_result_does_not_outlive_a_table_that_can_no_longer_be_read(trained):
    assert "on new cases expect" in text(trained)
    labelled(trained.selectbox, "Delimiter").select("|").run()
    assert 'class="said error"' in text(trained)
    assert "on new cases expect" not in text(trained)
    labelled(trained.selectbox, "Delimiter").set_value(None).run()
    assert "550 rows" in text(trained)
    assert "on new cases expect" not in text(trained)


def test_no_option_of_the_command_line_is_named_but_in_the_command(trained):
    labelled(trained.segmented_control, "Role of mean area").set_value("ignored").run()
    labelled(trained.segmented_control, "Role of mean radius").set_value("id").run()
    assert "28 inputs" in text(trained)
    assert "as you chose" in text(trained)
    assert "--" not in text(trained)


def test_a_column_that_gives_the_answer_away_is_left_out_with_one_click(monkeypatch):
    frame = parts(100)
    frame.insert(
        0, "scrapped", (frame.iloc[:, -1] == frame.iloc[0, -1]) + frame.index / 1000 % 0.007
    )
    file = Upload("lab.csv", frame.to_csv(index=False).encode())
    monkeypatch.setattr(example, "files", lambda: (file, file))
    app = AppTest.from_function(script, default_timeout=300).run()
    labelled(app.button, "Try an example").click().run()
    labelled(app.multiselect, "Schemes").set_value(["logit"]).run()
    assert "all but gives the answer away" in text(
        labelled(app.button, "Compare these").click().run()
    )
    labelled(app.button, "Leave it out").click().run()
    assert labelled(app.segmented_control, "Role of scrapped").value == "ignored"
    assert "on new cases expect" not in text(app)
