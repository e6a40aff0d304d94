import ipaddress
import os
import socket

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from dask import config
from distributed import Client

from pnn_fast import GRNNRegressor, PNNClassifier, dask
from pnn_fast.functions.threads import thread_count
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.formats import decoding
from pnn_fast.workflow.scoring.files import score_files
from pnn_fast.workflow.scoring.table_model import TableModel


def cases(n, seed=0):
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 3)), columns=["a", "b", "c"])
    return X, np.where(X["a"] > X["b"], "yes", "no")


@pytest.fixture(scope="module")
def model():
    return TableModel("extended-pnn-ito-svm").fit(*cases(100))


@pytest.fixture(scope="module")
def client():
    with dask._local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_LETTERS", 8192)
    X = cases(4000, seed=1)[0].assign(id=[f"{i:05}" for i in range(4000)])
    X.to_csv(tmp_path / "new.csv", index=False)
    X.to_parquet(tmp_path / "new.parquet")
    return [tmp_path / "new.csv", tmp_path / "new.parquet"]


def test_a_dask_frame_gets_the_answers_of_a_frame(model):
    X = cases(50, seed=1)[0].assign(id=range(50)).set_axis(range(100, 150))
    frame = dd.from_pandas(X, npartitions=5)
    frame, X = frame[frame["id"] >= 15], X[15:]  # The first partition is then empty.
    predicted = pd.Series(model.predict(X), X.index, name="prediction")
    pd.testing.assert_series_equal(dask.predict(model, frame).compute(), predicted)
    proba = pd.DataFrame(model.predict_proba(X), X.index, model.classes_)
    found = dask.predict(model, frame, method="predict_proba").compute()
    pd.testing.assert_frame_equal(found, proba)
    found = dask.predict(model, frame, method="assess").compute()
    pd.testing.assert_frame_equal(found, model.assess(X).frame)


def test_a_dask_array_may_be_cut_in_both_directions():
    X, y = cases(50)
    X = X.to_numpy()
    array = da.from_array(X, chunks=(20, 2))
    classifier, regressor = PNNClassifier(1.0).fit(X, y), GRNNRegressor(1.0).fit(X, X[:, :2])
    da.assert_eq(dask.predict(classifier, array), classifier.predict(X))
    da.assert_eq(
        dask.predict(classifier, array, method="predict_proba"), classifier.predict_proba(X)
    )
    da.assert_eq(dask.predict(regressor, array), regressor.predict(X))


def test_a_missing_column_is_named_before_anything_runs(model):
    with pytest.raises(UserError, match='no column "c"'):
        dask.predict(model, dd.from_pandas(cases(5)[0][["a", "b"]]))


def test_each_worker_gets_the_model_once_and_runs_it_on_one_thread(client, files, tmp_path):
    class Witness(GRNNRegressor):
        def __setstate__(self, state):
            vars(self).update(state, token=int.from_bytes(os.urandom(4)))

        def predict(self, X):
            return np.tile(
                [os.getpid(), vars(self).get("token", 0), thread_count(None)], (len(X), 1)
            )

    X, _ = cases(400)
    witness = Witness(1.0).fit(X, X["a"])
    dask.score_files(witness, files, tmp_path / "out.csv", scheduler=client)
    from_files = pd.read_csv(tmp_path / "out.csv").iloc[:, :3]
    from_frame = client.compute(dask.predict(witness, dd.from_pandas(X, npartitions=20))).result()
    for seen in from_files, from_frame:
        workers, _, threads = np.unique(seen, axis=0).T
        assert len(workers) == len(set(workers)) <= 2
        assert os.getpid() not in workers
        assert set(threads) == {1}


def test_a_bad_row_on_a_worker_is_named(model, client, tmp_path):
    (tmp_path / "new.csv").write_text("a,b,c\n1,2,3\n1,oops,3\n")
    with pytest.raises(UserError, match=r'row 3, column "b"'):
        dask.score_files(model, tmp_path / "new.csv", tmp_path / "out.csv", scheduler=client)
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.lists_sockets
def test_a_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    ends = [end for process in processes for end in process.net_connections()]
    listening = [end.laddr.ip for end in ends if end.status == psutil.CONN_LISTEN]
    assert listening
    assert all(ipaddress.ip_address(address).is_loopback for address in listening)


def test_the_output_survives_a_worker_killed_in_mid_run(model, client, files, tmp_path):
    victim = psutil.Process(min(client.run(os.getpid).values()))
    killed_at = []

    def kill_once(rows, _):
        if rows > 500 and not killed_at:
            victim.kill()
            killed_at.append(rows)

    here, there = tmp_path / "here.parquet", tmp_path / "there.parquet"
    score_files(model, files, here, keep="id")
    address = client.scheduler.address
    dask.score_files(model, files, there, scheduler=address, keep="id", progress=kill_once)
    assert killed_at[0] < 1000
    pd.testing.assert_frame_equal(pd.read_parquet(there), pd.read_parquet(here), rtol=1e-12)


def test_an_absent_scheduler_is_named(model, files, tmp_path):
    with socket.socket() as reserved, config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(UserError, match=f"No Dask scheduler answers at {address}"):
            dask.score_files(model, files, tmp_path / "out.csv", scheduler=address)


def test_workers_are_started_for_the_run_and_stopped_after_it(model, files, tmp_path):
    before = set(psutil.Process().children())
    during = set()
    dask.score_files(
        model,
        files[0],
        tmp_path / "there.csv",
        workers=1,
        progress=lambda *_: during.update(psutil.Process().children()),
    )
    score_files(model, files[0], tmp_path / "here.csv")
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()
    assert any(not process.is_running() for process in during - before)
