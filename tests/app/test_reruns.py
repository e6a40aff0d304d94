"""The page without a browser, in this process, where the fits can be counted."""

import pytest
from streamlit.testing.v1 import AppTest

from pnn_fast.app import example
from pnn_fast.workflow import TableModel, Upload
from pnn_fast.workflow.reading import open_table, read_table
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


def with_the_example():
    app = AppTest.from_function(script, default_timeout=300).run()
    return labelled(app.button, "Try an example").click().run()


@pytest.fixture
def compared(monkeypatch):
    """Opens the app on a small table, in place of the example, and compares these schemes."""

    def compared(frame, *schemes):
        file = Upload("lab.csv", frame.to_csv(index=False).encode())
        monkeypatch.setattr(example, "files", lambda: (file, file))
        app = with_the_example()
        labelled(app.multiselect, "Schemes").set_value(schemes).run()
        return labelled(app.button, "Compare these").click().run()

    return compared


def test_only_a_training_button_or_another_scheme_fits_anything(compared, monkeypatch):
    trained = compared(parts(labels=("benign", "malignant")), "pnn", "logit")
    fits, fit = [], TableModel.fit
    monkeypatch.setattr(TableModel, "fit", lambda *args: fits.append(args[0].scheme) or fit(*args))
    for title in ("ROC", "Calibration", "Effect of each input"):
        assert f'alt="{title}"' in text(labelled(trained.pills, "Plot").set_value(title).run())
    labelled(trained.selectbox, "The class to find").select("benign").run()
    assert "F1 are for &quot;benign&quot;" in text(trained)
    labelled(trained.radio, "Goal").set_value("Catch one bad class").run()
    assert "Goal:" in text(labelled(trained.selectbox, "The bad class").select("malignant").run())
    labelled(trained.selectbox, "Classifier").select("forest").run()
    assert "Scored 90 rows" in text(
        labelled(trained.toggle, "Use the example").set_value(True).run()
    )
    assert fits == []

    best, other = labelled(trained.selectbox, "Scheme to use").options
    for name in (other, best, other):
        labelled(trained.selectbox, "Scheme to use").select(name).run()
        assert f"The model is &quot;{name}&quot;" in text(trained)
    assert fits == [other]


def test_a_result_does_not_outlive_a_table_that_can_no_longer_be_read(compared):
    trained = compared(parts(), "logit")
    assert "on new cases expect" in text(trained)
    labelled(trained.selectbox, "Delimiter").select("|").run()
    assert 'class="said error"' in text(trained)
    assert "on new cases expect" not in text(trained)
    labelled(trained.selectbox, "Delimiter").set_value(None).run()
    assert "90 rows" in text(trained)
    assert "on new cases expect" not in text(trained)


def test_no_option_of_the_command_line_is_named_in_the_notes_on_the_example():
    app = with_the_example()
    labelled(app.segmented_control, "Role of mean area").set_value("ignored").run()
    labelled(app.segmented_control, "Role of mean radius").set_value("id").run()
    assert "550 rows, 28 inputs" in text(app)
    assert "Left out &#34;mean area&#34;: as you chose.</li>" in text(app)
    assert "--" not in text(app)


def test_the_examples_new_cases_have_the_columns_of_its_past_ones():
    past, new = example.files()
    (batch,) = open_table(new, schema=read_table(past).schema).batches()
    assert len(batch) == 19


def test_a_column_that_gives_the_answer_away_is_left_out_with_one_click(compared):
    frame = parts(100)
    frame.insert(
        0, "scrapped", (frame.iloc[:, -1] == frame.iloc[0, -1]) + frame.index / 1000 % 0.007
    )
    app = compared(frame, "logit")
    assert "all but gives the answer away" in text(app)
    labelled(app.button, "Leave it out").click().run()
    assert labelled(app.segmented_control, "Role of scrapped").value == "ignored"
    assert "on new cases expect" not in text(app)
