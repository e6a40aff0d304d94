"""Score Dask collections, and score files on a Dask cluster. Needs the `dask` extra."""

# ruff: noqa: E402
import logging
import os
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from pnn_fast.extras import require

require("dask")

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, get_worker

from pnn_fast.functions.threads import thread_count, thread_share
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.scoring import files
from pnn_fast.workflow.scoring.any_estimator import loaded, scorer_of
from pnn_fast.workflow.scoring.parallel import Results, Work, in_order
from pnn_fast.workflow.scoring.scorer import Scorer

__all__ = ["predict", "score_files"]

Method = Literal["predict", "predict_proba", "assess"]

_CLOSING_SECONDS = 0.1


def predict(model: Any, collection: Any, *, method: Method = "predict") -> Any:
    """Score a Dask frame or array lazily, block by block, each on one thread.

    The model is one node of the graph, so it goes to each worker once.

    Parameters
    ----------
    model : TableModel, fitted estimator, or path of a model file
    collection : Dask frame, or Dask array of shape (n_samples, n_features)
        A frame's columns are matched by name, and others are ignored.
    method : {"predict", "predict_proba", "assess"}, default="predict"
        "assess", for a frame, gives every column that `score_files` writes.

    Returns
    -------
    Dask array, series or frame
        An array for an array. For a frame, a series named "prediction" or a frame, on its index.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pnn_fast import PNNClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> predict(PNNClassifier().fit(X, y), da.from_array(X[::50], chunks=2)).compute()
    array([0, 1, 2])
    """
    is_frame = isinstance(collection, dd.DataFrame)
    if not is_frame and not (isinstance(collection, da.Array) and collection.ndim == 2):
        raise TypeError(f"collection must be a Dask frame or a 2-D Dask array, got {collection!r}.")
    methods = ("predict", "predict_proba", "assess")[: 2 + is_frame]
    if method not in methods:
        raise ValueError(f"method must be one of {methods} for this collection, got {method!r}.")
    no_rows = dd.utils.make_meta(collection) if is_frame else np.empty((0, collection.shape[1]))
    columns = list(map(str, pd.DataFrame(no_rows).columns))
    scorer = scorer_of(loaded(model), columns, header=is_frame)
    meta = _score_block(no_rows, scorer, method)
    shared = dask.delayed(scorer, traverse=False)
    if is_frame:
        return collection.map_partitions(_score_block, shared, method, meta=meta)
    rows = collection.rechunk({1: -1})
    chunks = (rows.chunks[0], *((length,) for length in meta.shape[1:]))
    flattened = 1 if meta.ndim == 1 else None
    return rows.map_blocks(
        _score_block, shared, method, meta=meta, chunks=chunks, drop_axis=flattened
    )


def score_files(
    model: Any,
    inputs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | Client | None = None,
    **options: Any,
) -> files.Summary:
    """`workflow.score_files` on a cluster, with the same output.

    Parameters
    ----------
    model, inputs, output, **options
        As for `workflow.score_files`. This process writes the output. Workers read Parquet files
        themselves, and must see them at the same paths.
    workers : int, optional
        Start this many worker processes here, on loopback, for the length of the run. They
        import the main module, so a script needs the `if __name__ == "__main__"` guard.
    scheduler : str or Client, optional
        The address of a running cluster's scheduler, or a client of it.
    """
    if (workers is None) == (scheduler is None):
        raise UserError("Give a number of workers or a scheduler's address, but not both.")
    if workers is not None and workers < 1:
        raise UserError(f"The number of workers must be 1 or more, not {workers}.")
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    absolute = [os.path.abspath(path) for path in paths]
    runner = _Cluster(workers, scheduler)
    return files.score_files(model, absolute, output, runner=runner, **options)


@thread_share(1)
def _score_block(block: Any, scorer: Scorer, method: Method) -> Any:
    if method == "assess":
        return scorer.score(block)[0].to_pandas().set_axis(block.index)
    predicted, values = scorer.estimates(block)
    if method == "predict":
        values = predicted if scorer.classes is None else scorer.classes[predicted]
    if values is None:
        raise ValueError("The model gives no probabilities.")
    if not isinstance(block, pd.DataFrame):
        return values
    if values.ndim == 1:
        return pd.Series(values, block.index, name="prediction")
    return pd.DataFrame(values, block.index, scorer.classes)


@dataclass
class _Cluster:
    """A runner that starts or reaches its cluster only once the inputs have been checked."""

    workers: int | None
    scheduler: str | Client | None
    max_cells: int = 20_000_000

    def map(self, job: Work, parts: Iterable[Any]) -> Results:
        name = f"pnn-fast-{uuid.uuid4().hex}"
        with self._client() as client:
            # A plugin reaches every worker once, also one that joins or restarts in mid-run.
            client.register_plugin(_JobHolder(job), name=name)
            try:
                ahead = 2 * max(sum(client.nthreads().values()), 4)
                # Within a `partial`, Dask does not look through a part for collections.
                futures = in_order(
                    lambda part: client.submit(partial(_run, name, part), pure=False), parts, ahead
                )
                with closing(futures):
                    yield from (future.result() for future in futures)
            except (KilledWorker, CancelledError) as error:
                raise UserError(f"The cluster could not finish: {error}") from error
            finally:
                if self.scheduler and client.status == "running":
                    client.unregister_worker_plugin(name)

    @contextmanager
    def _client(self) -> Iterator[Client]:
        if isinstance(self.scheduler, Client):
            yield self.scheduler
            return
        with ExitStack() as stack:
            address = self.scheduler or stack.enter_context(_local_cluster(self.workers or 1))
            try:
                client = Client(address, set_as_default=False)
            except (OSError, ValueError) as error:
                raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
            yield stack.enter_context(client)


@contextmanager
def _local_cluster(workers: int) -> Iterator[LocalCluster]:
    with LocalCluster(
        n_workers=workers,
        threads_per_worker=max(thread_count(None) // workers, 1),
        host="127.0.0.1",
        # The scheduler serves its health routes even with no dashboard, by default on port 8787.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
        # A terminal sends Ctrl-C to the workers too, and each would print a traceback.
        preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
    ) as cluster:
        try:
            yield cluster
        finally:  # They hold nothing that is needed, and by default each is given seconds to go.
            for nanny in list(cluster.workers.values()):
                with suppress(TimeoutError):
                    cluster.sync(nanny.close, timeout=_CLOSING_SECONDS)


class _JobHolder(WorkerPlugin):
    def __init__(self, job: Work) -> None:
        self.job = job


@thread_share(1)
def _run(name: str, part: Any) -> Any:
    holder: Any = get_worker().plugins[name]
    return list(holder.job(part))
