"""A column means the same in training and in scoring, by every route."""

import io
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pnn_fast.dask
from pnn_fast import AutoClassifier, PNNClassifier, PNNSVMClassifier, load_model, save_model
from pnn_fast.cli import main
from pnn_fast.workflow import ReadOptions, TableModel, read_table, score_files

N = 80
EPOCH = pd.Timestamp("2024-01-01")
# Each kind of column, made from whole numbers of 0 to 39. In each, the large ones can be told.
KINDS = {
    "float": lambda k: k / 7,
    "float32": lambda k: (k / 4).astype("float32"),
    "integer": lambda k: k.astype("Int64"),
    "decimal": lambda k: k.map(lambda value: Decimal(value) / 4),
    "boolean": lambda k: (k >= 20).astype("boolean"),
    "boolean objects": lambda k: (k >= 20).astype(object),
    "date": lambda k: (EPOCH + pd.to_timedelta(k, "D")).dt.date,
    "moment": lambda k: (EPOCH + pd.to_timedelta(k * 90_001, "ms")).dt.as_unit("ms"),
    "zoned": lambda k: (EPOCH + pd.to_timedelta(k, "h")).dt.tz_localize("Asia/Tokyo"),
    "seconds": lambda k: pd.to_timedelta(k - 5, "h").dt.as_unit("s"),
    "nanoseconds": lambda k: pd.to_timedelta(k * 1500, "ms").dt.as_unit("ns"),
    "words": lambda k: (k // 10).map(["Köln", "Lyon", "a, b", 'the "best"'].__getitem__),
    "many words": lambda k: (k // 2).map("lot {}".format).astype("category"),
    "bands": lambda k: (k // 10).map(["1", "2", "3", ">3"].__getitem__),
    "codes": lambda k: (k // 10 + 1).map("{:02}".format),
    "marked codes": lambda k: (k // 10 + 100.1).astype("category"),
    "whole text": lambda k: (k * 3).astype(str),
    "limits": lambda k: (k / 10).astype(str).mask(k < 3, "<0.3").mask(k > 36, ">3.6"),
}


def frame_of(kinds, gap_share, rng):
    """A table whose label follows its first column."""
    levels = {kind: pd.Series(rng.permutation(N) // 2) for kind in kinds}
    X = pd.DataFrame({kind: KINDS[kind](k) for kind, k in levels.items()})
    X = X.mask(rng.random(X.shape) < gap_share).assign(noise=rng.random(N).round(2))
    return X, np.where(levels[kinds[0]] >= 20, "high", "low")


def in_other_units(X):
    times = [name for name in X if X[name].dtype.kind in "Mm"]
    return X.assign(**{name: X[name].dt.as_unit("us") for name in times})


def frame_routes(X):
    yield "other resolutions", in_other_units(X)
    yield "objects", X.astype(object)
    yield "Arrow", pa.table(X)
    yield "pandas on Arrow", pa.table(X).to_pandas(types_mapper=pd.ArrowDtype)
    yield "Polars", pl.from_arrow(pa.table(X))
    yield "read back", pd.read_csv(io.StringIO(X.to_csv(index=False)))
    yield "text", pd.read_csv(io.StringIO(X.to_csv(index=False)), dtype=str)


def files_of(X, folder):
    X.to_csv(folder / "new.csv", index=False)
    in_other_units(X).to_parquet(folder / "new.parquet")
    return folder / "new.csv", folder / "new.parquet"


def assert_routes_agree(model, X, folder):
    expected = model.predict_proba(X)

    def check(found, route, rows=slice(None)):
        assert_allclose(found, expected[rows], atol=1e-4, err_msg=route)

    for route, same in frame_routes(X):
        check(model.predict_proba(same), route)
        check(model.predict_proba(same[:9]), f"a few rows of {route}", slice(9))
    save_model(model, folder / "model.pnn")
    check(load_model(folder / "model.pnn").predict_proba(X), "saved")
    blocks = dd.from_pandas(X, 2)
    check(pnn_fast.dask.predict(model, blocks, method="predict_proba").compute(), "Dask")
    for path in files_of(X, folder):
        score_files(model, path, folder / "out.parquet")
        check(pd.read_parquet(folder / "out.parquet").filter(like="p_"), path.name)
    out = folder / "out.csv"
    assert not main(["predict", str(folder / "model.pnn"), str(folder / "new.csv"), "-o", str(out)])
    check(pd.read_csv(out).filter(like="p_"), "the command")


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(
    kinds=st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=5, unique=True),
    gap_share=st.sampled_from([0, 0.02, 0.2]),
    scheme=st.sampled_from([None, "auto", "pnn", "logit"]),
    seed=st.integers(0, 1000),
)
@example(kinds=list(KINDS), gap_share=0.1, scheme="logit", seed=0)
@example(kinds=list(KINDS), gap_share=0, scheme=None, seed=0)
def test_every_route_gives_the_same_predictions(kinds, gap_share, scheme, seed):
    X, y = frame_of(kinds, gap_share, np.random.default_rng(seed))
    model = (TableModel(scheme) if scheme else AutoClassifier()).fit(X, y)
    assert "ignored" not in model.encoder_.kinds_
    with TemporaryDirectory() as folder:
        assert_routes_agree(model, X, Path(folder))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_model_trained_on_a_file_reads_frames_as_it_read_the_file(suffix, tmp_path, rng):
    X, y = frame_of(list(KINDS), 0.1, rng)
    files_of(X.assign(grade=y), tmp_path)
    table = read_table(tmp_path / f"new.{suffix}", ReadOptions(feature=tuple(KINDS)))
    model = TableModel("logit").fit(table.features, table.y, schema=table.schema)
    assert_allclose(model.coded(X), model.coded(table.features), rtol=1e-12)
    assert_routes_agree(model, X, tmp_path)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_column_is_learned_from(kind, rng):
    X, y = frame_of([kind], 0, rng)
    assert (TableModel("logit", checks=False).fit(X, y).predict(X) == y).mean() > 0.9


def test_bands_of_cut_are_categories_and_classes(rng):
    hours = rng.uniform(0, 30, N)
    X, bands = pd.DataFrame({"soak": pd.cut(hours, [0, 10, 20, 30])}), pd.cut(hours, [0, 20, 30])
    assert_array_equal(TableModel("logit").fit(X, bands).predict(X), bands.astype(str))
    assert_array_equal(AutoClassifier().fit(X, bands).predict(X), bands)


@pytest.mark.parametrize("model", [PNNClassifier(), PNNSVMClassifier(), TableModel("svm-rbf")])
def test_fractions_marked_as_categories_are_classes(model, rng):
    X = pd.DataFrame({"x": rng.normal(size=N)})
    y = pd.Series(np.where(X["x"] > 0, 0.5, 1.5), dtype="category")
    assert (model.fit(X, y).predict(X) == y).mean() > 0.9


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_missing_label_is_named(gap):
    y = np.array(["a", "b"] * 20, object)
    y[37] = gap
    with pytest.raises(ValueError, match="row 37"):
        PNNClassifier().fit(np.arange(40.0)[:, None], y)


@pytest.mark.parametrize("model", [AutoClassifier(), PNNClassifier()])
def test_columns_named_by_numbers_are_not_taken_by_position(model, rng):
    X = pd.DataFrame(rng.normal(size=(N, 3)), columns=[450, 550, 650])
    assert model.fit(X, X[450] > 0).score(X, X[450] > 0) > 0.9
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[[650, 550, 450]])


def test_an_estimator_of_numbers_reads_times_in_seconds_and_sparse_columns(rng):
    X, y = frame_of(["moment", "seconds", "boolean"], 0.1, rng)
    X["flag"] = pd.get_dummies(y, sparse=True)["high"]
    model = PNNClassifier().fit(X, y)
    assert_array_equal(model.predict_proba(in_other_units(X)), model.predict_proba(X))
    assert model.score(X, y) == 1


def test_a_column_that_was_empty_may_hold_anything_later(rng):
    X = pd.DataFrame({"mass": rng.normal(size=N), "remark": np.nan})
    for model in AutoClassifier(), TableModel("pnn"):
        model.fit(X, X["mass"] > 0)
        assert_array_equal(model.predict_proba(X.assign(remark="dented")), model.predict_proba(X))


@pytest.mark.parametrize("form", ["Arrow", "Polars", "two levels", "an array"])
def test_a_table_model_takes_any_table_and_a_frame_of_labels(form, rng):
    X = pd.DataFrame(rng.normal(size=(N, 2)), columns=["a", "b"])
    y = pd.DataFrame({"grade": np.where(X["a"] > 0, "ok", "scrap")})
    tiered = X.set_axis(pd.MultiIndex.from_product([["force"], ["min", "max"]]), axis=1)
    X = {"Arrow": pa.table(X), "Polars": pl.from_pandas(X), "two levels": tiered}.get(
        form, X.values
    )
    save_model(TableModel("logit").fit(X, y), file := io.BytesIO())
    model = load_model(file)
    assert model.target_ == "grade"
    assert (model.predict(X) == y["grade"]).mean() > 0.9
