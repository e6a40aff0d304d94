import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.decisions import Thresholds
from pnn_fast.workflow.reading import Upload, read_table
from pnn_fast.workflow.scoring.table_model import TableModel
from tests.model_file.tampering import parts, saved


def cases(n, seed=0):
    rng = np.random.default_rng(seed)
    mass = rng.normal(50, 5, n)
    X = pd.DataFrame(
        {
            "mass": mass,
            "volume": mass / 4 + rng.normal(0, 0.2, n),
            "pores": rng.exponential(3, n).round(),
            "alloy": pd.Categorical(rng.choice(["Ti", "Al", "NA"], n)),
        }
    )
    strength = mass + 4 * (X["alloy"] == "Ti") + rng.normal(0, 2, n)
    return X, pd.Series(np.where(strength > 51, "good", "bad"), name="grade")


@pytest.fixture(scope="module")
def model():
    return TableModel("pnn").fit(*cases(300))


def test_columns_are_matched_by_name(model):
    X, y = cases(50, seed=1)
    shuffled = X.iloc[:, ::-1].rename(columns={"mass": "Mass "}).assign(grade=y, note=[[1]] * 50)
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    assert (model.predict(X) == y).mean() > 0.75


def test_a_missing_column_is_named(model):
    with pytest.raises(UserError, match=r'no column "volume".*Did you mean "volumes"'):
        model.predict(cases(5)[0].rename(columns={"volume": "volumes"}))


@pytest.mark.parametrize("scheme", ["auto", "pnn", "logit"])
def test_predictions_are_those_of_the_scheme(scheme):
    X, y = cases(80)
    X.loc[::7, "mass"] = X.loc[::5, "alloy"] = np.nan
    model = TableModel(scheme).fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba(X), model.estimator_.predict_proba(model.coded(X))
    )


def test_frames_of_text_polars_frames_and_arrays_agree(model):
    X, _ = cases(20, seed=1)
    X.loc[3, "mass"] = np.nan
    text = X.astype(object).fillna("?")
    polars = pl.from_pandas(X)
    for same in text, polars, text.to_numpy():
        np.testing.assert_allclose(model.predict_proba(same), model.predict_proba(X), atol=1e-12)
    assert len(model.assess(polars).frame) == len(model.assess(text.to_numpy()).frame) == 20


def test_an_unseen_category_is_a_gap(model):
    X = cases(3, seed=1)[0].astype({"alloy": "str"}).set_axis([7, 8, 9])
    unseen = model.assess(X.assign(alloy=["Zr", "Ti", "Ti"], mass=[np.nan, 50, 50])).frame
    gap = model.assess(X.assign(alloy=[None, "Ti", "Ti"], mass=[np.nan, 50, 50])).frame
    pd.testing.assert_frame_equal(unseen, gap)
    assert unseen["missing"].dropna().to_dict() == {7: "mass, alloy"}
    assert list(unseen) == ["prediction", "p_bad", "p_good", "missing", "unusual", "error"]


@pytest.mark.parametrize("scheme", ["svm-rbf", "ito-linear-svc"])
def test_calibration_keeps_predictions_and_matches_the_outcomes(scheme):
    model = TableModel(scheme).fit(*cases(300))
    X, y = cases(2000, seed=1)
    own = model.estimator_.predict(model.encoder_.transform(X))
    np.testing.assert_array_equal(model.predict(X), own)
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx((own == y).mean(), abs=0.04)


def test_calibration_holds_groups_out_whole(rng):
    groups = np.repeat(np.arange(60), 4)
    X = pd.DataFrame(rng.normal(size=(60, 30))[groups] + rng.normal(0, 0.01, (240, 30)))
    y = rng.integers(2, size=60)[groups]
    sure = [TableModel("svm-rbf").fit(X, y, g).predict_proba(X).max(axis=1) for g in (None, groups)]
    assert sure[0].mean() > 0.9 > 0.8 > sure[1].mean()


def test_calibration_allows_a_class_of_one_row():
    X, y = cases(40)
    y[0] = "odd"
    assert TableModel("svm-rbf").fit(X, y).predict_proba(X).shape == (40, 3)


def test_a_numeric_target_has_no_probabilities():
    X, _ = cases(100)
    model = TableModel("ridge", checks=False)
    assert cross_val_score(model, X, X["mass"] * 2, scoring="r2", cv=2).min() > 0.9
    assert not hasattr(model, "predict_proba")
    scores = model.fit(X, X["mass"]).assess(X).frame
    assert list(scores) == ["prediction", "low", "high", "missing", "unusual", "error"]


def test_new_rows_like_the_training_rows_rank_evenly_and_raise_no_warning(model):
    scores = model.assess(cases(3000, seed=1)[0])
    quartiles = scores.frame["unusual"].quantile([0.25, 0.5, 0.75])
    np.testing.assert_allclose(quartiles, [0.25, 0.5, 0.75], atol=0.08)
    assert (scores.frame["unusual"] >= 0.99).mean() < 0.04
    assert scores.warnings == []


def test_usual_values_in_an_unusual_combination_are_unusual(model):
    X = cases(1)[0].assign(mass=40.0, volume=15.0)
    scores = model.assess(X)
    assert scores.frame["unusual"][0] > 0.95
    assert scores.warnings == []


def test_a_row_with_no_values_is_unusual(model):
    assert model.assess(pd.DataFrame(None, [0], model.feature_names_in_)).frame["unusual"][0] == 1


@pytest.mark.parametrize(
    ("column", "factor", "n_rows"),
    [
        ("mass", 1000, 1),
        ("mass", 0.001, 1),
        ("volume", 2.54, 5),
        ("pores", 10, 30),
        ("pores", 0.01, 3),
    ],
)
def test_a_changed_unit_is_named(model, column, factor, n_rows):
    X, _ = cases(n_rows, seed=1)
    (warning,) = model.assess(X.assign(**{column: X[column] * factor})).warnings
    assert warning.startswith(f'Column "{column}" is far from')


def test_a_shift_within_the_range_is_named(model):
    X, _ = cases(40, seed=1)
    (warning,) = model.assess(X.assign(mass=X["mass"] / 10 + 35)).warnings
    assert warning.startswith('Column "mass" is smaller')


def test_a_constant_column_may_be_rounded_but_not_changed():
    X, y = cases(60)
    model = TableModel("logit").fit(X.assign(load=0.1, zero=0.0), y)
    assert model.assess(X.assign(load=np.float32(0.1), zero=0)).warnings == []
    assert len(model.assess(X.assign(load=0.2, zero=1)).warnings) == 2


def test_a_column_of_new_categories_is_named(model):
    (warning,) = model.assess(cases(10)[0].assign(alloy="titanium")).warnings
    assert warning.startswith('Column "alloy" holds a category that the model has not seen')
    X = cases(50)[0].astype({"alloy": "str"})
    X.loc[:4, "alloy"] = "Zr", "Zr", "Nb", None, "?"
    (warning,) = model.assess(X).warnings
    assert 'such as "Nb", in 3 of 50 rows' in warning


def test_an_unusual_row_never_passes():
    X, y = cases(200)
    model = TableModel("logit").fit(X, y)
    model.thresholds_ = Thresholds((1,), 0.6)
    new = X[:3].assign(mass=[56, 5600, 42], volume=[14, 14, 10.5], pores=2.0, alloy="Ti")
    scores = model.assess(new).frame
    assert scores["prediction"].tolist() == ["good", "good", "bad"]
    assert scores["decision"].tolist() == ["pass", "review", "fail"]


def test_a_gap_passes_only_where_training_had_gaps_too():
    X, y = cases(200)
    X = X.assign(pores=X["pores"].mask(X.index % 10 == 0), volume=X["volume"].fillna(12))
    model = TableModel("logit").fit(X, y)
    model.thresholds_ = Thresholds((1,), 0.6)
    new = X[:2].assign(mass=56, volume=[14, np.nan], pores=[np.nan, 2.0], alloy="Ti")
    scores = model.assess(new).frame
    assert (scores["p_good"] > 0.6).all()
    assert (scores["unusual"] < 0.99).all()
    assert scores["decision"].tolist() == ["pass", "review"]


@pytest.mark.parametrize("scheme", ["pnn", "extended-pnn-ito-svm", "forest", "ito-sgtm"])
def test_a_huge_value_costs_no_other_row_its_answer(scheme):
    X, y = cases(60)
    model = TableModel(scheme).fit(X, X["mass"] if scheme == "ito-sgtm" else y)
    new = X[:4].assign(mass=[50, 1e300, -1e300, 50])
    scores = model.assess(new, flag=True).frame
    np.testing.assert_array_equal(scores["prediction"][[0, 3]], model.predict(new.iloc[[0, 3]]))
    odd = scores.loc[1:2]
    assert (odd["error"].str.contains('"mass"') | (odd["unusual"] == 1)).all()


def test_a_wild_training_value_does_not_stop_the_checks():
    X, y = cases(60)
    X.loc[7, "mass"] = 1e300
    scores = TableModel("extended-pnn-ito-svm").fit(X, y).assess(X).frame
    assert scores["unusual"].idxmax() == 7


@pytest.mark.parametrize(
    "scheme", ["auto", "pnn", "grnn", "pnn-logit", "extended-pnn-ito-svm", "svm-rbf", "ito-svc"]
)
def test_the_most_similar_case_to_a_training_row_is_itself(scheme):
    X, y = cases(100)
    X.loc[::4, "alloy"] = X.loc[::5, "mass"] = np.nan
    y = X["volume"].rename("size") * 2 if scheme == "grnn" else y
    model = TableModel(scheme).fit(X, y)
    for row in 16, 17, 20:
        similar = model.similar(X.iloc[[row]], k=3)
        assert len(similar) == 3
        assert similar.index[0] == row
        assert similar.iloc[0].tolist() == pytest.approx([*X.iloc[row], y[row]], nan_ok=True)


@pytest.mark.parametrize("scheme", ["pnn", "svm-rbf"])
def test_similar_cases_show_fractional_classes_and_only_an_svm_stores_them(scheme):
    X, y = cases(40)
    y = np.where(y == "good", 0.5, 2.5)
    model = TableModel(scheme).fit(X, pd.Series(y, dtype="category"))
    similar = model.similar(X, k=40)
    np.testing.assert_array_equal(similar["target"], y[similar.index])
    assert (model.past_ is None) == (scheme == "pnn")


def test_equally_common_categories_are_told_apart_among_similar_cases():
    X = pd.DataFrame({"site": list("abcdefghijkl") * 3, "x": np.repeat([1.0, 2.0, 3.0], 12)})
    model = TableModel("svm-rbf").fit(X, np.arange(36) % 2)
    assert model.similar(X.iloc[[17]], k=1).index[0] == 17


@pytest.mark.parametrize("n_rows", [2, 20])
def test_the_checks_take_a_small_table_of_one_column(n_rows):
    X = pd.DataFrame({"x": np.arange(n_rows) + 1.0})
    model = TableModel("pnn").fit(X, np.arange(n_rows) % 2)
    assert model.assess(X + 1000).frame["unusual"].min() == 1


def test_a_model_of_prototypes_holds_and_shows_no_cases():
    X, y = cases(400)
    model = TableModel("pnn", params={"max_patterns": 20}).fit(X, y)
    assert model.similar(X) is None
    stored = [array.ravel() for array in parts(saved(model))[1].values() if array.dtype.kind == "f"]
    assert np.isin(X["mass"], np.concatenate(stored)).sum() <= 6  # the quantiles of its profile


def test_cut_offs_change_the_prediction_but_not_the_probabilities():
    X, y = cases(100)
    model = TableModel("logit").fit(X, y)
    proba, model.cut_offs_ = model.predict_proba(X), np.array([1.0, 4.0])
    np.testing.assert_array_equal(model.predict_proba(X), proba)
    np.testing.assert_array_equal(model.predict(X) == "good", proba[:, 1] > 0.2)


def test_similar_cases_can_be_sought_in_a_given_table():
    X, y = cases(40)
    table = read_table(Upload("past.csv", X.assign(grade=y).to_csv(index=False).encode()))
    model = TableModel("logit").fit(table.features, table.y, schema=table.schema)
    assert model.similar(X.iloc[[17]], k=1, among=table)["grade"].to_dict() == {17: y[17]}


def test_a_scheme_without_training_rows_stays_without_them():
    X, y = cases(100)
    X.loc[0, ["mass", "volume"]] = 70.123, 9.456
    model = TableModel("logit").fit(X, y)
    assert model.similar(X) is None
    assert not np.isclose(model.monitor_.centres[:, :1], X["mass"].to_numpy(), rtol=1e-12).any()
