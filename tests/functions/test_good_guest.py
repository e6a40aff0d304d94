"""What a long call owes the process around it."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from pnn_fast import PNNClassifier, PNNSVMClassifier
from pnn_fast.estimators.blas import blas_threads
from pnn_fast.functions.memory import cgroup_limits
from pnn_fast.functions.threads import thread_count

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

SETUP = """
import os, signal, sys, threading, time
import numpy as np
from pnn_fast import PNNClassifier, PNNSVMClassifier, pnn_proba
X, y = np.random.default_rng(0).normal(size=(200_000, 10)), np.arange(200_000) % 3
hours_of_rows = np.broadcast_to(X[0], (30_000_000, 10))
"""


def run(code):
    """Runs `code` in a new process. A hang, which is what these tests guard against, fails."""
    done = subprocess.run(
        [sys.executable, "-c", SETUP + code], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@posix
def test_a_forked_child_can_score_after_its_parent_has():
    code = """
score = lambda: pnn_proba(X[:2000], X[:2000], y[:2000], 1.0)
before = score()
if os.fork() == 0:
    signal.alarm(120)
    os._exit(int(not np.array_equal(score(), before)))
print(os.wait()[1], np.array_equal(score(), before))
"""
    assert run(code) == "0 True"


def test_ctrl_c_stops_a_long_call_during_which_python_threads_run():
    # The timer can only send its signal if the call has released the GIL.
    code = """
signal.signal(signal.SIGINT, signal.default_int_handler)
for n_threads in (1, None):
    model = PNNClassifier(3.0, n_threads=n_threads).fit(X, y)
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    try:
        model.predict_proba(hours_of_rows)
    except KeyboardInterrupt:
        print("stopped", model.predict_proba(X[:100]).shape, end=";")
"""
    assert run(code) == "stopped (100, 3);" * 2


@linux
def test_scoring_holds_neither_the_pairs_nor_the_expansion():
    # Either would take over 800 MB here, and the process is given 400 MB more than it has.
    code = """
import resource
pnn = PNNClassifier(3.0, n_threads=1).fit(X[:5000], y[:5000])
hybrid = PNNSVMClassifier(3.0, degree=3, C=1, n_threads=1).fit(X[:100], y[:100])
size = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
resource.setrlimit(resource.RLIMIT_AS, (size + 400_000_000,) * 2)
print(len(pnn.predict(X[:30_000])), len(hybrid.predict(X)))
"""
    assert run(code) == "30000 200000"


def test_importing_needs_nothing_beyond_scikit_learn():
    code = """
import sys
extras = "pandas polars pyarrow matplotlib streamlit dask rich jinja2"
sys.modules.update(dict.fromkeys(extras.split()))
from pnn_fast import *
print(PNNSVMClassifier().fit([[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]).predict([[8]]))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[1]"


@pytest.mark.parametrize("model", [PNNClassifier(0.2), PNNSVMClassifier(0.2, C=1)], ids=repr)
def test_eight_threads_can_score_one_model(rng, model):
    X = rng.normal(size=(3000, 4))
    model.fit(X, X[:, 0] * X[:, 1] > 0)
    batches = [X[: 1 + 90 * i].astype(["f8", "f4"][i % 2]) for i in range(32)]
    # A fresh copy, so that the threads also race to pack its patterns.
    shared = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(8) as pool:
        for batch, found in zip(batches, pool.map(shared.predict_proba, batches), strict=True):
            assert_array_equal(found, model.predict_proba(batch))


def test_thread_limits_are_respected(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = thread_count(10**6)
    with threadpool_limits(cores):
        assert thread_count(None) == cores
        monkeypatch.setenv("OMP_NUM_THREADS", "1")
        assert (thread_count(None), thread_count(cores)) == (1, cores)
    monkeypatch.delenv("OMP_NUM_THREADS")
    with threadpool_limits(1):
        assert thread_count(None) == 1


def blas_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


several_cores = pytest.mark.skipif(max(blas_counts(), default=1) == 1, reason="BLAS has one thread")


@several_cores
def test_a_fit_leaves_threadpoolctl_working_in_other_threads(rng):
    def limited():
        with threadpool_limits(1):
            return blas_counts()

    X = rng.normal(size=(60, 3))
    PNNSVMClassifier().fit(X, X[:, 0] > 0)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited).result() == {1}


@several_cores
@pytest.mark.parametrize("first", [blas_threads, threadpool_limits], ids=["ours", "the user's"])
def test_limits_that_overlap_in_two_threads_give_blas_its_threads_back(first):
    before = blas_counts()
    with ThreadPoolExecutor(1) as other:
        second = blas_threads(1)
        with first(1):
            other.submit(second.__enter__).result()
            assert blas_counts() == {1}
        other.submit(second.__exit__, None, None, None).result()
    assert blas_counts() == before


def test_the_users_limit_on_blas_is_never_raised():
    with threadpool_limits(1, "blas"), blas_threads(2):
        assert blas_counts() <= {1}


@pytest.mark.parametrize(
    ("line", "folder", "name", "unlimited"),
    [
        ("0::/jobs/7", "", "memory.max", "max"),
        ("4:memory:/jobs/7", "memory", "memory.limit_in_bytes", 2**63),
    ],
)
def test_the_memory_limit_is_that_of_the_process_own_group(line, folder, name, unlimited, tmp_path):
    assert not list(cgroup_limits(tmp_path))
    top = tmp_path / "sys/fs/cgroup" / folder
    for path, text in {
        tmp_path / "proc/self/cgroup": f"5:cpu:/elsewhere\n{line}",
        top / "jobs/7" / name: unlimited,
        top / "jobs" / name: 5000,
        top / "jobs/8" / name: 10,
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    assert min(cgroup_limits(tmp_path)) == 5000
