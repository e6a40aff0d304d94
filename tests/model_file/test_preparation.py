"""The steps that users put before an estimator: each stand-in answers as its original does."""

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC

import pnn_fast as pf
from pnn_fast.model_file import ModelFileError, load_model, reveals
from tests.model_file.tampering import saved

TEXT, NUMBERS = ["oven", "shift"], ["heat", "load"]


def table(seed, n_rows=120, unseen=False):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    ovens = rng.choice(
        ["east", "west", "north", "old", "older"], n_rows, p=[0.4, 0.3, 0.22, 0.04, 0.04]
    )
    frame = pd.DataFrame(
        {
            "id": [f"secret-{i}" for i in range(n_rows)],
            "heat": 900 + 50 * (rng.normal(size=n_rows) + y),
            "oven": ovens,
            "load": rng.normal(size=n_rows),
            "shift": pd.Categorical(rng.choice(["day", "night"], n_rows)),
            "grade": rng.choice([10, 20, 35], n_rows),
            "coated": rng.random(n_rows) < 0.5,
        },
        index=np.arange(n_rows)[::-1],
    )
    frame.iloc[::9, 1:3] = np.nan
    if unseen:
        frame.iloc[1::7, 2], frame.iloc[2::7, 5] = "new", 99
    return frame, y


(X, Y), (SEEN, _), (UNSEEN, _) = table(0), table(1), table(2, unseen=True)


def assert_alike(found, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected)
    elif isinstance(expected, pl.DataFrame):
        polars.testing.assert_frame_equal(found, expected)
    else:
        assert (sparse.issparse(found), found.dtype) == (sparse.issparse(expected), expected.dtype)
        pair = (each.toarray() if sparse.issparse(each) else each for each in (found, expected))
        pd.testing.assert_frame_equal(*map(pd.DataFrame, pair))


def assert_transforms_alike(step, *tables):
    loaded = load_model(saved(step))
    for each in (loaded, load_model(saved(loaded))):
        assert_array_equal(each.get_feature_names_out(), step.get_feature_names_out())
        for rows in tables:
            assert_alike(each.transform(rows), step.transform(rows))
    return loaded


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="ignore", drop="if_binary", sparse_output=False, dtype=bool),
        OneHotEncoder(handle_unknown="ignore", min_frequency=10, drop="first"),
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=16),
        OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=1, drop="first"),
        OneHotEncoder(handle_unknown="warn", max_categories=3, drop="first", dtype=np.float32),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, min_frequency=16),
        OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=9, encoded_missing_value=-2, dtype=int
        ),
        TargetEncoder(),
        TargetEncoder(target_type="continuous"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("form", [lambda frame: frame, lambda frame: frame.to_numpy()], ids="fa")
def test_an_encoder_agrees_on_gaps_and_on_rare_and_unseen_categories(encoder, form):
    columns = [*TEXT, "grade", "coated"]
    assert_transforms_alike(encoder.fit(form(X[columns]), Y), form(UNSEEN[columns]))


def test_an_encoder_takes_lists_dates_none_and_a_users_own_order():
    cells = [["b", 1.5], [None, np.nan], ["a", 2.0], [np.nan, 2.0]]
    assert_transforms_alike(OneHotEncoder().fit(cells), cells)
    days = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2021-05-05"])})
    assert_transforms_alike(OrdinalEncoder().fit(days), days)
    assert_transforms_alike(
        OrdinalEncoder(categories=[["night", "day"]]).fit([["day"]]), [["night"]]
    )


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()])
def test_an_encoder_that_refused_unseen_categories_still_does(encoder):
    loaded = assert_transforms_alike(encoder.fit(X[TEXT]), SEEN[TEXT])
    with pytest.raises(ValueError, match="column 'oven', such as 'new'"):
        loaded.transform(UNSEEN[TEXT])


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize(
    ("imputer", "form"),
    [
        (SimpleImputer(), lambda X: X[NUMBERS].astype("f4")),
        (SimpleImputer(strategy="median", add_indicator=True), lambda X: X[NUMBERS].to_numpy()),
        (SimpleImputer(strategy=np.max), lambda X: X[NUMBERS]),
        (SimpleImputer(), lambda X: X[NUMBERS].assign(empty=np.nan)),
        (SimpleImputer(keep_empty_features=True), lambda X: X[NUMBERS].assign(empty=np.nan)),
        (SimpleImputer(strategy="constant"), lambda X: X[NUMBERS]),
        (SimpleImputer(strategy="constant", add_indicator=True), lambda X: X[TEXT]),
        (SimpleImputer(strategy="most_frequent"), lambda X: X[[*TEXT, "heat"]]),
        (SimpleImputer(missing_values=35, strategy="most_frequent"), lambda X: X[["grade"]]),
        (SimpleImputer(missing_values="?", strategy="constant"), lambda X: X[["oven"]].fillna("?")),
        (
            SimpleImputer(missing_values=pd.NA, strategy="most_frequent"),
            lambda X: X[TEXT].astype("string"),
        ),
    ],
)
def test_an_imputer_agrees(imputer, form):
    assert_transforms_alike(imputer.fit(form(X)), form(UNSEEN))


def usual_parts(**settings):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    text = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore", **settings)
    )
    return [
        ("numbers", numbers, NUMBERS),
        ("text", text, TEXT),
        ("grade", TargetEncoder(), ["grade"]),
    ]


@pytest.mark.parametrize(
    "columns",
    [
        ["load", "heat"],
        [3, -6],
        slice("load", "load"),
        slice(3, 4),
        X.columns == "load",
        make_column_selector(dtype_include=float),
        pd.Index(["load"]),
    ],
    ids=lambda chosen: type(chosen).__name__,
)
def test_columns_may_be_chosen_in_any_way(columns):
    parts = [("a", SimpleImputer(), columns), ("b", StandardScaler(), []), ("c", "drop", ["id"])]
    whole = ColumnTransformer(parts, remainder="passthrough", transformer_weights={"a": 2})
    assert_transforms_alike(whole.fit(X), SEEN)


@pytest.mark.parametrize("threshold", [0, 1])
@pytest.mark.parametrize(
    "final", [pf.PNNClassifier(), pf.PNNSVMClassifier(), pf.GRNNRegressor(), SVC(gamma=0.1)]
)
def test_a_usual_pipeline_predicts_the_same_and_keeps_no_dropped_column(final, threshold):
    model = make_pipeline(ColumnTransformer(usual_parts(), sparse_threshold=threshold), final)
    file = saved(model.fit(X, Y))
    loaded = load_model(file)
    reordered = UNSEEN.drop(columns="id").iloc[:, ::-1]
    assert_allclose(loaded.predict(reordered), model.predict(reordered))
    assert not any("secret".encode(code) in file.getvalue() for code in ("utf-8", "utf-32-le"))
    with pytest.raises(ValueError, match=r"lacks the columns \['heat'\]"):
        loaded.predict(UNSEEN.drop(columns="heat"))


def test_a_column_transformer_takes_arrays_and_names_its_outputs():
    parts = (SimpleImputer(), [1, 3]), (OneHotEncoder(), [5])
    whole = make_column_transformer(*parts).fit(X.to_numpy())
    loaded = assert_transforms_alike(whole, SEEN.to_numpy(), SEEN.to_numpy().tolist())
    assert_array_equal(*(each.get_feature_names_out(X.columns) for each in (loaded, whole)))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_is_kept_so_that_later_steps_find_their_columns(library):
    first = ColumnTransformer(
        usual_parts(sparse_output=False)[:1],
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    second = make_column_transformer(
        (OrdinalEncoder(), ["shift"]), (pf.PNNTransformer(), ["heat", "load"])
    )
    form = pl.from_pandas if library == "polars" else pd.DataFrame
    model = make_pipeline(first, second, pf.ItoFeatures()).set_output(transform=library)
    loaded = assert_transforms_alike(model.fit(form(X), Y), form(SEEN))
    assert_alike(loaded[0].transform(form(SEEN)), first.transform(form(SEEN)))


def test_text_may_pass_through_to_an_estimator_that_reads_it():
    whole = make_column_transformer((SimpleImputer(), NUMBERS), ("passthrough", TEXT))
    model = make_pipeline(whole.set_output(transform="pandas"), pf.AutoClassifier()).fit(X, Y)
    assert_allclose(load_model(saved(model)).predict_proba(UNSEEN), model.predict_proba(UNSEEN))


def test_a_model_made_under_a_global_setting_loads_without_it():
    model = make_pipeline(SimpleImputer(), make_column_transformer(("passthrough", ["load"])))
    with sklearn.config_context(transform_output="pandas"):
        file, expected = saved(model.fit(X[NUMBERS])), model.transform(SEEN[NUMBERS])
    loaded = load_model(file)
    with sklearn.config_context(transform_output="pandas"):
        assert_alike(loaded.transform(SEEN[NUMBERS]), expected)


def test_a_target_encoder_inside_other_steps_reveals_targets():
    assert reveals(make_pipeline(ColumnTransformer(usual_parts())).fit(X, Y)) == {"targets"}
    assert reveals(ColumnTransformer(usual_parts()[:2]).fit(X, Y)) == set()


def test_a_function_is_refused_by_name():
    whole = make_column_transformer((FunctionTransformer(np.abs), ["load"])).fit(X)
    with pytest.raises(ModelFileError, match="FunctionTransformer"):
        saved(whole)
