"""The model file, in memory so that no disk is timed, and the stand-ins that it loads."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO

import joblib
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

import pnn_fast as pnn
from benches.survey import Contest, problem, same


def saved(save, model) -> BytesIO:
    save(model, file := BytesIO())
    return file


def first_answer(load, file, row):
    file.seek(0)
    return load(file).predict(row)


def model_files() -> Iterator[Contest]:
    queries, X, y = problem(10_000, 100_000, 10)
    forest = RandomForestClassifier(random_state=0).fit(X[:2000], y[:2000])
    for on, model in [
        ("a PNN of 100,000 x 10", pnn.PNNClassifier(1.0).fit(X, y)),
        ("a forest of 2,000 x 10", forest),
    ]:
        ours, rival = partial(saved, pnn.save_model, model), partial(saved, joblib.dump, model)
        yield "save_model", on, ours, "joblib", rival
        own = partial(first_answer, pnn.load_model, ours(), queries[:1])
        other = partial(first_answer, joblib.load, rival(), queries[:1])
        yield same("load_model, and one row", on, own, "joblib", other)
    for name, model in [("random forest", forest), ("SVC", SVC(gamma=0.1).fit(X[:2000], y[:2000]))]:
        loaded = pnn.load_model(saved(pnn.save_model, model))
        own, other = (partial(each.predict, queries) for each in (loaded, model))
        yield same(f"predict, a loaded {name}", "10,000 by 2,000 x 10", own, name, other)
