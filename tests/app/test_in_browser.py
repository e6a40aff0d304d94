import json

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from pnn_fast import PNNClassifier, load_model, save_model
from pnn_fast.cli import main
from pnn_fast.workflow.reporting.options import for_app
from pnn_fast.workflow.reporting.wording import formatted

VERDICT = "on new cases expect"
CLASS_PLOTS = ("ROC", "Calibration", "Permutation importance", "Confusion matrix")


def cases(labels=("fail", "pass"), n=80, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.arange(n) % len(labels)
    return pd.DataFrame(
        {
            "sample id": [f"S{row:03}" for row in range(n)],
            "mass": (rng.normal(5 + 2 * codes)).round(2),
            "size": (rng.normal(9 - codes)).round(2),
            "shape": rng.choice(["round", "flat"], n),
            "grade": np.array(labels)[codes],
        }
    )


def saved(frame, path):
    path.parent.mkdir(exist_ok=True)
    (frame.to_excel if path.suffix == ".xlsx" else frame.to_csv)(path, index=False)
    return path


@pytest.fixture
def command(capsys):
    def run(*words):
        main([str(word) for word in words])
        return capsys.readouterr()

    return run


def train_a_pnn(visitor):
    visitor.click("Build", "tab")
    visitor.choose("Classifier", "PNN alone")
    expect(visitor.page.get_by_role("combobox", name="Data type")).to_be_disabled()
    visitor.click("Train")
    visitor.sees(VERDICT)


def train_a_ridge(visitor):
    visitor.click("Build", "tab")
    schemes = visitor.page.get_by_test_id("stMultiSelect").filter(has_text="Schemes")
    schemes.get_by_role("button", name="Clear all").click()
    visitor.sees("Choose one or more")
    visitor.choose("Schemes", "ridge")
    visitor.page.keyboard.press("Escape")
    visitor.click("Compare these")
    visitor.sees("Usually off by")


def score(visitor, path):
    visitor.click("Predict", "tab")
    visitor.click("A file of new cases", "tab")
    visitor.upload(path, "New cases")
    visitor.sees(f"rows of {path.name}")


def test_the_whole_job_on_a_messy_csv_gives_the_command_lines_results(visit, command, tmp_path):
    frame = cases()
    frame.loc[[3, 11], "mass"] = np.nan
    frame.loc[[5, 7], "grade"] = "pass "
    text = frame.to_csv(sep=";", decimal=",", na_rep="n/a", index=False)
    (past := tmp_path / "lab.csv").write_text(f"Prüfbericht\n\n{text}", encoding="cp1252")
    new = saved(cases(n=12, seed=1).drop(columns="grade"), tmp_path / "new.xlsx")
    expected = json.loads(command("compare", past, "--json").out)

    visitor = visit()
    visitor.upload(past)
    visitor.sees("80 rows, 3 inputs")
    visitor.press("Show raw data")
    expect(visitor.page.get_by_test_id("stDataFrame")).to_contain_text("S001")
    visitor.click("Compare all")
    visitor.sees(expected["verdict"].partition(" It is right")[0])
    best = expected["schemes"][0]
    tiles = visitor.shown(".tiles > div").all_inner_texts()
    for tile, metric in zip(tiles, ("auc", "accuracy"), strict=False):
        assert f"\n{formatted(metric, best[metric])}\n" in tile
        assert tile.endswith(f"In training: {formatted(metric, best['training'][metric])}")
    for title in (*CLASS_PLOTS, "The schemes side by side"):
        visitor.plot(title)

    visitor.click("Decisions", "tab")
    visitor.press("Catch one bad class")
    visitor.choose("The bad class", "fail")
    goal = ("--positive", "fail", "--min-recall", "0.95", "--scheme", best["name"])
    trained = json.loads(command("train", past, *goal, "-o", tmp_path / "cli.pnn", "--json").out)
    visitor.sees(trained["decision_costs"][1])
    visitor.sees("Passed rows that are bad")

    score(visitor, new)
    predictions = visitor.download("Predictions (CSV)", tmp_path)
    assert list(pd.read_csv(predictions)["decision"].notna()) == [True] * 12
    for model in (visitor.download("the model", tmp_path), tmp_path / "cli.pnn"):
        command("predict", model, new, "--keep", "sample id", "-o", again := tmp_path / "again.csv")
        pd.testing.assert_frame_equal(pd.read_csv(predictions), pd.read_csv(again))
    report = visitor.download("the report", tmp_path).read_text(encoding="utf-8")
    assert "--min-recall 0.95" in report
    assert f"{trained['schemes'][0]['precision']:.1%}" in report


def test_the_papers_menus_train_on_a_workbook_and_the_model_loads_again(visit, command, tmp_path):
    frame = cases(("A", "B", "C"), n=90)
    with pd.ExcelWriter(past := tmp_path / "lab.xlsx") as book:
        cases().to_excel(book, sheet_name="old", index=False)
        frame.to_excel(book, sheet_name="recent", index=False)
    settings = ("priors=uniform", "classifier=svm-rbf", "inputs=p", "degree=1", "sigma=0.3")
    words = [word for setting in settings for word in ("--set", setting)]
    words += ["--sheet", "recent", "--scheme", "hybrid", "-o", tmp_path / "cli.pnn", "--json"]
    expected = json.loads(command("train", past, *words).out)

    visitor = visit()
    visitor.upload(past)
    visitor.sees("80 rows")
    visitor.press("File layout: sheet, header, delimiter")
    visitor.choose("Sheet", "recent")
    visitor.sees("90 rows")
    visitor.click("Build", "tab")
    visitor.choose("PNN type", "Basic")
    visitor.choose("Data type", "PNN outputs")
    visitor.choose("Expansion", "No expansion")
    visitor.choose("Classifier", "SVM, RBF kernel")
    visitor.sees("Gamma")
    visitor.page.get_by_role("spinbutton", name="Sigma").fill("0.3")
    visitor.click("Train")
    visitor.sees(expected["verdict"].partition(" It is right")[0])
    model = visitor.download("the model", tmp_path)
    assert load_model(model).params == load_model(tmp_path / "cli.pnn").params

    visitor.upload(model)
    visitor.sees('predicts "grade" ("A", "B", "C") from 3 inputs')
    visitor.sees(for_app(expected["verdict"]))
    visitor.press("Test it on later cases")
    visitor.upload(new := saved(frame, tmp_path / "new.csv"), "Later cases")
    visitor.sees("On the 90 rows of new.csv")
    score(visitor, new)
    predictions = pd.read_excel(visitor.download("(Excel)", tmp_path), engine="openpyxl")
    assert list(predictions["prediction"]) == list(load_model(model).predict(frame))


def test_a_typed_case_gets_its_neighbours_and_a_flag_when_unusual(visit, tmp_path):
    frame = cases()
    visitor = visit()
    visitor.upload(saved(frame, tmp_path / "lab.csv"))
    train_a_pnn(visitor)
    visitor.click("Predict", "tab")
    known = frame.loc[frame["mass"].sub(7.5).abs().idxmin()]

    def type_in(mass):
        expect(visitor.shown(".st-key-fields-case")).to_be_visible()
        visitor.page.get_by_role("textbox", name="mass").fill(mass)
        visitor.click("Score this case")

    visitor.choose("shape", known["shape"])
    visitor.page.get_by_role("textbox", name="size").fill(str(known["size"]))
    type_in(str(known["mass"]).replace(".", ","))
    visitor.sees("Predicted grade: pass, with a probability")
    expect(visitor.shown(".similar thead th").nth(2)).to_contain_text(known["sample id"])
    expect(visitor.page.get_by_role("img", name="Reasons")).to_be_visible()
    expect(visitor.page.get_by_text("Unusual:")).to_have_count(0)
    type_in("")
    visitor.sees('Less sure than the test figures suggest, without "mass".')
    type_in("750")
    visitor.sees("Unusual:")
    type_in("heavy")
    visitor.sees('"heavy"')
    expect(visitor.page.get_by_text("Predicted grade")).to_have_count(0)


def test_three_outcomes_go_from_upload_to_recipes_on_a_laptops_screen(visit, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((120, 13)).round(2)).add_prefix("part ")
    for part, (name, size) in enumerate((("yield", 1000), ("tensile", 1200), ("elongation", 8))):
        frame[name] = (size * rng.normal(1 + frame[f"part {part}"], 0.05)).round(1)
    visitor = visit()
    visitor.page.set_viewport_size({"width": 1366, "height": 768})
    visitor.upload(saved(frame, tmp_path / "alloys.csv"))
    visitor.give_role("yield", "Outcome")
    visitor.sees("14 inputs")
    visitor.give_role("tensile", "Outcome")
    visitor.sees("13 inputs")
    train_a_ridge(visitor)
    expect(visitor.shown(".errors")).to_be_in_viewport(ratio=1)

    visitor.click("Predict", "tab")
    visitor.choose("Start from a past case", "Row 2")
    expect(visitor.page.get_by_role("textbox", name="part 3")).to_have_value(str(frame.iloc[0, 3]))
    visitor.click("Score this case")
    visitor.sees("90% range")
    expect(visitor.page.get_by_role("img", name="Reasons")).to_be_in_viewport(ratio=1)

    visitor.click("Design", "tab")
    visitor.type("yield at least", "1400")
    visitor.type("elongation at least", "10,5")
    visitor.click("Suggest recipes")
    visitor.sees("Nearest real case")
    for table in (".outlook", ".recipes"):
        expect(visitor.shown(table)).to_be_in_viewport(ratio=1)
    recipes = pd.read_csv(visitor.download("Recipes (CSV)", tmp_path))
    assert len(recipes) == 5
    assert (recipes["part 0"] > 0.4).all()
    assert (recipes["prediction_elongation"] > 10.5).all()
    report = visitor.download("the report", tmp_path).read_text(encoding="utf-8")
    assert "--target yield --target tensile --target elongation" in report


def test_groups_and_a_test_file_reach_the_folds_and_each_change_removes_the_result(visit, tmp_path):
    frame = cases().assign(**{"sample id": [f"P{row // 4}" for row in range(80)]})
    visitor = visit()
    visitor.upload(saved(frame, tmp_path / "lab.csv"))
    results = visitor.page.locator(".verdict, .doubt, .tiles, figure")
    train_a_pnn(visitor)
    visitor.sees('the rows of each "sample id" (20 groups)')
    visitor.click("Data", "tab")
    visitor.give_role("mass", "Outcome")
    visitor.sees('target "mass"')
    expect(results).to_have_count(0)

    visitor.press("Test on a separate file")
    visitor.upload(saved(frame[:30], tmp_path / "later.csv"), "Cases to test on")
    visitor.sees("later.csv: ")
    train_a_ridge(visitor)
    visitor.sees("tested on 30 of later.csv")
    visitor.plot("Predictions and errors")
    expect(visitor.page.get_by_text("Sigma curves")).to_have_count(0)
    visitor.click("Data", "tab")
    visitor.upload(saved(frame[:20], tmp_path / "latest.csv"), "Cases to test on")
    expect(results).to_have_count(0)
    visitor.click("Build", "tab")
    visitor.click("Compare these")
    visitor.sees("tested on 20 of latest.csv")
    visitor.upload(saved(cases(n=60), tmp_path / "other" / "lab.csv"))
    visitor.sees('60 rows, 3 inputs, target "grade"')
    expect(results).to_have_count(0)


def test_two_visitors_with_files_of_one_name_see_only_their_own(visit, home, tmp_path):
    visitors = {("ash", "elm"): visit(), ("cod", "eel"): visit()}
    for labels, visitor in visitors.items():
        visitor.upload(saved(cases(labels), tmp_path / labels[0] / "lab.csv"))
    for visitor in visitors.values():
        train_a_pnn(visitor)
    for labels, visitor in visitors.items():
        score(visitor, tmp_path / labels[0] / "lab.csv")
    for (labels, visitor), others in zip(visitors.items(), reversed(visitors), strict=True):
        folder = tmp_path / labels[0]
        predictions = pd.read_csv(visitor.download("Predictions (CSV)", folder))
        assert set(predictions["prediction"]) == set(labels)
        assert tuple(load_model(visitor.download("the model", folder)).classes_) == labels
        text = visitor.page.get_by_test_id("stMain").text_content()
        assert f"{labels[0]} (40)" in text
        assert not any(f"{label} (" in text for label in others)
    assert list((home / "temporary").iterdir()) == []


def test_large_downloads_that_are_nearly_alike_stay_apart(visit, tmp_path):
    """Streamlit tells files of over 1 MiB apart by their length, start, middle and end."""
    save_model(PNNClassifier(1.0).fit(pd.DataFrame({"x": [0, 3]}), [0, 1]), tmp_path / "m.pnn")
    visitors = {"secret A": visit(), "secret B": visit()}
    for secret, visitor in visitors.items():
        rows = pd.DataFrame({"note": ["n" * 500] * 4000, "x": 1.5})
        rows.loc[1000, "note"] = secret
        visitor.upload(tmp_path / "m.pnn")
        visitor.upload(saved(rows, tmp_path / secret / "new.csv"), "New cases")
        visitor.sees("Scored 4,000 rows")
    for secret, visitor in visitors.items():
        assert secret in visitor.download("Predictions (CSV)", tmp_path / secret).read_text("utf-8")


def test_a_bad_upload_gets_the_command_lines_message_and_the_page_goes_on(
    visit, command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    files = {
        "empty.csv": b"",
        "broken.xlsx": b"PK\3\4 and no more",
        "wide.csv": b"\n".join([b",".join([b"1"] * 25_001)] * 3),
        "pickled.pnn": b"\x80\x04K\x01.",
    }
    visitor = visit()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        words = (
            ["predict", name, "empty.csv", "-o", "out.csv"] if ".pnn" in name else ["inspect", name]
        )
        message = command(*words).err.removeprefix("Error: ").splitlines()[0]
        assert name in message
        visitor.upload(tmp_path / name)
        visitor.sees(for_app(message))
    visitor.upload(saved(cases(), tmp_path / "lab.csv"))
    visitor.sees("Compare all")
    expect(visitor.page.locator(".error")).to_have_count(0)


def test_names_and_labels_stay_text(visit, tmp_path):
    labels = ("=1+1 ![a](/markup.png)", "<img src=/markup.png> **b** :smile: $x$")
    column = "![c](/markup.png) <i>d</i> -> :red[e]"
    frame = cases(labels).rename(columns={"mass": column, "grade": f"y {column}"})
    visitor = visit()
    visitor.upload(path := saved(frame, tmp_path / "![f](markup.png).csv"))
    visitor.sees(labels[1])
    train_a_pnn(visitor)
    visitor.click("Decisions", "tab")
    visitor.press("Pass one good class")
    visitor.choose("The good class", labels[1])
    visitor.sees("Goal:")
    score(visitor, path)
    predictions = pd.read_csv(visitor.download("Predictions (CSV)", tmp_path))
    assert set(predictions["prediction"]) == {f"'{labels[0]}", labels[1]}
    visitor.click("One case", "tab")
    expect(visitor.shown(".label").first).to_have_text(column)
    visitor.page.get_by_role("textbox", name="size").fill("8")
    visitor.click("Score this case")
    visitor.sees(f"Predicted y {column}:")
    assert [url for url in visitor.requests if "markup" in url] == []
