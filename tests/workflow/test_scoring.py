import codecs
import gc
import signal
import subprocess
import sys
from functools import partial
from threading import Event

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from threadpoolctl import threadpool_info

from pnn_fast import AutoClassifier, GRNNRegressor, ItoSVC, PNNClassifier, save_model
from pnn_fast.functions.threads import thread_count
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import Upload
from pnn_fast.workflow.reading.formats import decoding, parquet
from pnn_fast.workflow.scoring import job, writing
from pnn_fast.workflow.scoring.files import score_files
from pnn_fast.workflow.scoring.parallel import Threads
from pnn_fast.workflow.scoring.table_model import TableModel
from tests.cases import cases, text_rows

read_xlsx = partial(pd.read_excel, engine="openpyxl")
READERS = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".xlsx": read_xlsx}


@pytest.fixture(scope="module")
def model():
    return TableModel("pnn", params={"sigma": 0.2}).fit(*cases(100))


@pytest.fixture(autouse=True)
def small_parts(monkeypatch, tmp_path):
    """A few hundred rows then take the path of millions."""
    monkeypatch.setattr(decoding, "CHUNK_LETTERS", 8192)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 1000)
    monkeypatch.setattr(Threads, "max_cells", 2000)
    monkeypatch.setattr(job, "_WORKING_CELLS", 500)
    monkeypatch.setattr(writing, "_ROW_GROUP", 400)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("source", ["new.csv", "new.parquet"])
@pytest.mark.parametrize("suffix", READERS)
def test_a_file_gets_the_answers_of_a_frame_in_order(model, source, suffix):
    X = cases(900, seed=1)[0].assign(id=range(900))
    X.loc[::50, "b"] = np.nan
    X.to_csv("new.csv", index=False)
    X.to_parquet("new.parquet")
    seen = []
    summary = score_files(
        model, source, f"out{suffix}", keep="id", progress=lambda *done: seen.append(done)
    )
    expected = pd.concat([X["id"], model.assess(X).frame], axis=1)
    found = READERS[suffix](f"out{suffix}").astype({"id": int, "error": "str"})
    pd.testing.assert_frame_equal(found, expected, rtol=1e-12)
    assert (summary.rows, summary.rows_with_gaps, summary.bad_rows) == (900, 18, 0)
    assert summary.counts == expected["prediction"].value_counts().to_dict()
    assert len(seen) > 2
    assert seen == sorted(seen)
    assert seen[-1] == (900, 1)


def test_a_folder_is_read_in_natural_order(model, tmp_path):
    X = cases(12)[0].assign(id=range(12))
    (tmp_path / "parts").mkdir()
    for part in range(12):
        X.iloc[[part]].to_parquet(f"parts/part.{part}.parquet")
    for other in "_SUCCESS", ".part.0.parquet.crc", "notes.md":
        (tmp_path / "parts" / other).touch()
    X[::-1].iloc[:, ::-1].to_csv("more.csv", index=False)
    (warning,) = score_files(model, ["parts", "more.csv"], "out.parquet", keep=["id"]).warnings
    assert pd.read_parquet("out.parquet")["id"].tolist() == [*range(12), *range(11, -1, -1)]
    assert "notes.md" in warning


@pytest.mark.parametrize("suffix", READERS)
def test_kept_columns_are_verbatim(model, suffix):
    ids = ["007", "12345678901234567890", "1e5", "NA", "-5", "+44 20", "-x_Y", 'a,"b"\nc', " é "]
    X = cases(len(ids))[0].assign(id=ids, a="0.50")
    X.to_csv("new.csv", index=False)
    score_files(model, "new.csv", f"out{suffix}", keep=["ID", "1"])
    as_text = {} if suffix == ".parquet" else {"dtype": str, "keep_default_na": False}
    found = READERS[suffix](f"out{suffix}", **as_text)
    assert found["id"].tolist() == ids
    assert set(found["a"]) == {"0.50"}


def test_long_integers_keep_their_digits(model, tmp_path):
    cases(2)[0].assign(id=np.array([2**64 - 1, 7], np.uint64)).to_parquet("new.parquet")
    for suffix in READERS:
        score_files(model, "new.parquet", f"out{suffix}", keep="id")
    assert pq.read_table("out.parquet")["id"].to_pylist() == [2**64 - 1, 7]
    assert text_rows(tmp_path / "out.csv")[0]["id"] == str(2**64 - 1)
    assert openpyxl.load_workbook("out.xlsx").active["A2"].value == str(2**64 - 1)


def test_bytes_and_lists_can_be_kept(model, tmp_path):
    kept = {
        "key": pa.array([b"\x00\xff", None]),
        "uuid": pa.array([bytes(16), None], pa.uuid()),
        "tags": pa.array([["é", "b"], []]),
    }
    pq.write_table(pa.table({**cases(2)[0], **kept}), "new.parquet")
    for suffix in READERS:
        score_files(model, "new.parquet", f"out{suffix}", keep=list(kept))
    assert pq.read_table("out.parquet").select(list(kept)).equals(pa.table(kept))
    texts = ["00ff", "00000000-0000-0000-0000-000000000000", '["é", "b"]']
    assert list(text_rows(tmp_path / "out.csv")[0].values())[:3] == texts
    assert read_xlsx("out.xlsx").iloc[0, :3].tolist() == texts
    pq.write_table(pa.table({**cases(2)[0], "c": kept["key"]}), "new.parquet")
    with pytest.raises(UserError, match='column "c" is neither numbers nor text'):
        score_files(model, "new.parquet", "out.csv")


def test_a_kept_column_never_loses_digits_to_another_files_type(model):
    cases(1)[0].assign(id=7).to_parquet("first.parquet")
    cases(1)[0].assign(id="007").to_csv("second.csv", index=False)
    with pytest.raises(UserError, match='"id" is int64 in the first file'):
        score_files(model, ["first.parquet", "second.csv"], "out.parquet", keep="id")


def test_kept_categories_from_several_files_can_be_read_back(model):
    lots = [[f"L{part}-{i}" for i in range(80)] for part in range(3)]
    for part, kind in enumerate(["category", "category", "str"]):
        cases(80)[0].assign(lot=pd.Series(lots[part], dtype=kind)).to_parquet(f"{part}.parquet")
    score_files(model, "?.parquet", "out.parquet", keep="lot")
    assert pd.read_parquet("out.parquet")["lot"].tolist() == np.ravel(lots).tolist()


@pytest.mark.parametrize("nothing", [None, np.nan])
@pytest.mark.parametrize("inputs", [["0.parquet", "1.parquet"], ["1.parquet", "0.parquet"]])
def test_a_kept_column_may_be_empty_in_some_files(model, inputs, nothing):
    cases(2)[0].assign(remark=nothing).to_parquet("0.parquet")
    cases(2)[0].assign(remark="seen").to_parquet("1.parquet")
    score_files(model, inputs, "out.parquet", keep="remark")
    remarks = pq.read_table("out.parquet")["remark"].to_pylist()
    assert remarks == [None if name == "0.parquet" else "seen" for name in inputs for _ in range(2)]


def test_partitions_and_a_named_range_index_are_columns(model):
    X = cases(900)[0].assign(site=["north/east", "007", None] * 300)
    X.to_parquet("folder", partition_cols=["site"])
    score_files(model, "folder", "out.parquet", keep=["site", "a"])
    found = pd.read_parquet("out.parquet").sort_values("a")["site"]
    assert found.tolist() == X.sort_values("a")["site"].tolist()
    X.set_axis(pd.RangeIndex(5, 1805, 2, name="id")).to_parquet("new.parquet", row_group_size=400)
    score_files(model, "new.parquet", "out.csv", keep="id")
    assert pd.read_csv("out.csv")["id"].tolist() == list(range(5, 1805, 2))


def test_wildcards_are_expanded_in_natural_order(model):
    for name, row in {"day [10].csv": 10, "day [9].csv": 9, "~$day [9].csv": 0}.items():
        cases(1)[0].assign(id=row).to_csv(name, index=False)
    score_files(model, "*day [*].csv", "out.parquet", keep="id")
    assert pd.read_parquet("out.parquet")["id"].tolist() == ["9", "10"]
    with pytest.raises(UserError, match=r"No file matches \*\.xlsx"):
        score_files(model, "*.xlsx", "out.csv")


@pytest.mark.parametrize("town", ["Lyon", "Zürich"])
def test_excel_is_told_that_a_csv_file_with_accents_is_utf8(model, town, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_MOVED_BYTES", 1000)
    towns = [*map(str, range(899)), town]
    cases(900)[0].assign(town=towns).to_csv("new.csv", index=False)
    score_files(model, "new.csv", "out.csv", keep="town")
    assert (tmp_path / "out.csv").read_bytes().startswith(codecs.BOM_UTF8) == (town == "Zürich")
    assert [row["town"] for row in text_rows(tmp_path / "out.csv")] == towns


def test_text_is_never_a_formula(tmp_path):
    texts = ["=1+1", "+1+1", "-2+3", "@SUM(A1)", "\t=A1", "-1|cmd!x", "{=A1}", "<r><f>1</f></r>"]
    X, y = cases(len(texts))
    X = X.rename(columns={"c": "=c"})
    model = TableModel("logit").fit(X, np.where(y == "yes", "=yes", "-"))
    X.assign(**{"=note": texts, "=c": np.nan}).to_parquet("new.parquet")

    summary = score_files(model, "new.parquet", "out.csv", keep="=note")
    rows = text_rows(tmp_path / "out.csv")
    assert [row["'=note"] for row in rows] == [f"'{text}" for text in texts[:6]] + texts[6:]
    assert {row["prediction"] for row in rows} == {"'=yes", "-"}
    assert {row["missing"] for row in rows} == {"'=c"}
    assert "apostrophe" in summary.warnings[-1]

    score_files(model, "new.parquet", "out.xlsx", keep="=note")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["=note", *texts]
    assert not any(cell.data_type == "f" for row in sheet for cell in row)


@pytest.fixture
def flawed(tmp_path):
    X = cases(900, seed=1)[0].astype(object).assign(id=range(900))
    X.loc[700, "b"], X.loc[800, "c"] = "oops", "inf"
    lines = X.to_csv(index=False).splitlines()
    lines[851] = "1,2"
    (tmp_path / "new.csv").write_text("\n".join(lines))


@pytest.mark.usefixtures("flawed")
def test_a_bad_row_stops_the_run_and_leaves_the_old_output(model, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(UserError, match=r'new.csv, row 702, column "b": "oops" is not a number'):
        score_files(model, "new.csv", "out.csv")
    assert (tmp_path / "out.csv").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"new.csv", "out.csv"}


@pytest.mark.usefixtures("flawed")
@pytest.mark.parametrize("suffix", READERS)
def test_flagged_rows_keep_their_places(model, suffix):
    summary = score_files(model, "new.csv", f"out{suffix}", keep="id", on_bad_row="flag")
    found = READERS[suffix](f"out{suffix}")
    assert found["error"].dropna().to_dict() == {
        700: 'column "b": "oops" is not a number',
        800: 'column "c": "inf" is not a number',
        850: "it has 2 cells for 4 columns",
    }
    good = found["error"].isna()
    assert found.loc[~good, "prediction":"unusual"].isna().all(axis=None)
    expected = model.predict_proba(cases(900, seed=1)[0][good])
    np.testing.assert_allclose(found.loc[good, ["p_no", "p_yes"]], expected, atol=1e-12)
    assert (summary.rows, summary.bad_rows, sum(summary.counts.values())) == (900, 3, 897)


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("body", ["", "1,x,3,9\n"])
def test_a_file_with_no_good_row_still_gets_every_column(model, suffix, body):
    source = Upload("new.csv", f"a,b,c,id\n{body}".encode())
    score_files(model, source, f"out{suffix}", keep="id", on_bad_row="flag")
    found = READERS[suffix](f"out{suffix}")
    assert list(found) == ["id", "prediction", "p_no", "p_yes", "missing", "unusual", "error"]
    assert len(found) == bool(body)


def test_types_come_from_the_model_not_from_the_first_rows(rng):
    X = pd.DataFrame({"size": rng.normal(size=90), "lot": ["1", "2", "B"] * 30})
    model = TableModel("logit").fit(X, X["lot"] == "B")
    new = pd.DataFrame({"size": ["1"] * 5000 + ["0.5"], "lot": ["1"] * 5000 + ["B"]})
    new.to_csv("new.csv", index=False)
    assert score_files(model, "new.csv", "out.parquet").counts == {False: 5000, True: 1}


@pytest.mark.parametrize(
    "estimator",
    [
        PNNClassifier(1.0),
        ItoSVC(C=1),
        AutoClassifier(),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.95),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.parametrize("as_fitted", [pd.DataFrame, np.asarray], ids=["named", "unnamed"])
def test_a_plain_estimator_gives_its_own_predictions(estimator, as_fitted):
    X, y = cases(60)
    estimator = clone(estimator).fit(as_fitted(X), y)
    X.assign(id=range(60)).set_index("id").to_csv("new.csv")
    score_files(estimator, "new.csv", "out.csv", keep="id")
    assert pd.read_csv("out.csv")["prediction"].tolist() == estimator.predict(as_fitted(X)).tolist()


def test_several_targets_get_a_column_each():
    X, _ = cases(30)
    model = GRNNRegressor(1.0).fit(X, X[["a", "b"]])
    X.to_parquet("new.parquet")
    score_files(model, "new.parquet", "out.parquet")
    found = pd.read_parquet("out.parquet")[["prediction_1", "prediction_2"]]
    np.testing.assert_allclose(found, model.predict(X))


def test_a_gap_is_a_bad_row_only_for_a_model_that_refuses_it():
    source = Upload("new.csv", b"a,b,c\n1,2,3\n1,,3\n")
    assert score_files(PNNClassifier(1.0).fit(*cases(30)), source, "out.csv").rows_with_gaps == 1
    with pytest.raises(UserError, match=r'row 3, column "b": the value is missing'):
        score_files(LogisticRegression().fit(*cases(30)), source, "out.csv")


def test_a_model_without_names_takes_no_guess_at_its_columns():
    X, y = cases(30)
    X.to_csv("new.csv")
    with pytest.raises(UserError, match="3 columns without names, but there are 4"):
        score_files(PNNClassifier(1.0).fit(X.to_numpy(), y), "new.csv", "out.csv")


@pytest.mark.parametrize(
    ("inputs", "output", "options", "message"),
    [
        ("new.csv", "new.csv", {}, "also an input"),
        (".", "new.csv", {}, "also an input"),
        ("new.csv", "out.json", {}, "must end in .csv"),
        (["new.csv", "absent.csv"], "out.csv", {}, "absent.csv cannot be read"),
        (["new.csv", Upload("cut.csv", b"a,b\n1,2\n")], "out.csv", {}, 'no column "c"'),
        ([], "out.csv", {}, "no file"),
        ("new.csv", "out.csv", {"keep": "eror"}, 'Did you mean "error"'),
        ("new.csv", "out.csv", {"keep": "error"}, "cannot be kept"),
        ("new.csv", "out.csv", {"on_bad_row": "skip"}, '"stop" or "flag"'),
    ],
)
def test_a_mistake_is_refused_before_any_row_is_scored(
    model, tmp_path, inputs, output, options, message
):
    (tmp_path / "new.csv").write_text(text := "a,b,c,error\n1,2,3,4\n")
    with pytest.raises(UserError, match=message):
        score_files(model, inputs, output, progress=pytest.fail, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_more_rows_than_a_sheet_holds_are_refused(model, monkeypatch):
    monkeypatch.setattr(writing, "MAX_SHEET_ROWS", 9)
    cases(10)[0].to_parquet("new.parquet")
    with pytest.raises(UserError, match="A sheet holds 9 rows"):
        score_files(model, "new.parquet", "out.xlsx")


def test_more_columns_than_a_sheet_holds_are_refused_before_the_work(model, monkeypatch):
    monkeypatch.setattr(writing, "MAX_SHEET_COLUMNS", 6)
    cases(10)[0].to_parquet("new.parquet")
    score_files(model, "new.parquet", "out.xlsx")
    with pytest.raises(UserError, match="A sheet holds 6 columns and the output has 7"):
        score_files(model, "new.parquet", "out.xlsx", keep="a", progress=pytest.fail)


def test_a_sheet_that_fails_halfway_leaves_no_file_open(model):
    cases(2)[0].assign(remark=["short", "long" * 9000]).to_parquet("new.parquet")
    with pytest.raises(UserError, match="36,000 characters") as refusal:
        score_files(model, "new.parquet", "out.xlsx", keep="remark")
    del refusal
    gc.collect()  # An open file would now warn, and warnings are errors.


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("n_rows", [5, 900])
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # of a part that XlsxWriter was packing
def test_a_full_disk_leaves_the_old_output(model, tmp_path, suffix, n_rows):
    resource = pytest.importorskip("resource", reason="Windows cannot limit the size of a file")
    cases(n_rows)[0].to_parquet("new.parquet")
    (output := tmp_path / f"out{suffix}").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            score_files(model, "new.parquet", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    gc.collect()
    assert output.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_kill_leaves_the_old_output(model, tmp_path):
    save_model(model, "model.pnn")
    pq.write_table(pa.table(cases(10)[0]), "new.parquet")
    (tmp_path / "out.csv").write_text("old")
    script = (
        "import os; from pnn_fast.workflow.scoring.files import score_files;"
        "score_files('model.pnn', ['new.parquet'] * 2, 'out.csv',"
        " progress=lambda *_: os._exit(9))"  # Like a kill, it runs no clean-up.
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert (tmp_path / "out.csv").read_text() == "old"


def test_batches_shrink_for_a_model_that_widens_its_rows():
    X, y = cases(50)
    model = TableModel("ito-forest", params={"ito__degree": 4, "n_estimators": 1}).fit(X, y)
    X.to_parquet("new.parquet")
    done = [0]
    score_files(model, "new.parquet", "out.csv", progress=lambda rows, _: done.append(rows))
    assert done[-1] == 50
    assert np.diff(done).max() * model.estimator_[-1].n_features_in_ <= job._WORKING_CELLS


def test_threads_share_the_cores_and_read_only_a_little_ahead():
    cores, parts = thread_count(None), iter(range(1000))
    results = Threads().map(lambda _: [thread_count(None)], parts)
    assert next(results) == [1]
    assert next(parts) <= 2 * cores + 1
    results.close()
    assert list(Threads().map(lambda _: [thread_count(None)], [0])) == [[cores]]
    assert thread_count(None) == cores


def test_threads_get_the_callers_settings_and_leave_openmp_alone():
    def seen(_):
        openmp = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "openmp"]
        return [openmp, get_config()["transform_output"]]

    with config_context(transform_output="pandas"):
        assert list(Threads().map(seen, range(4))) == [seen(0)] * 4


def test_rows_that_need_reasons_are_handed_out_a_batch_at_a_time(model):
    class Counting(Threads):
        def map(self, job, parts):
            for results in super().map(job, parts):
                batches.append(len(results))
                yield results

    batches = []
    cases(4, seed=1)[0].to_parquet("new.parquet")
    score_files(model, "new.parquet", "out.csv", explain=1, runner=Counting())
    assert batches == [1] * 4


def test_ctrl_c_waits_for_no_batch_and_starts_no_other(request):
    # A test run that was started in the background inherits an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    released, ended, done = Event(), Event(), []

    def slow(_):
        try:
            signal.raise_signal(signal.SIGINT)
            for batch in range(3):
                done.append(released.wait(60))
                yield batch
        finally:
            ended.set()

    with pytest.raises(KeyboardInterrupt):
        list(Threads().map(slow, [0]))
    assert not done
    released.set()
    assert ended.wait(60)
    assert done == [True]
