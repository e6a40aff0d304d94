from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures
from sklearn.svm import SVC, LinearSVC

from benches import tables
from pnn_fast import PNNSVMClassifier, list_schemes, make_scheme, pnn_proba
from pnn_fast.estimators.routing import prefixed_steps
from pnn_fast.schemes import HYBRID_MENUS, SCHEMES, fit_scheme, scheme_parameters

X, y = make_classification(
    120, 4, n_informative=4, n_redundant=0, n_classes=3, n_clusters_per_class=1, random_state=0
)
CLASSIFIERS = [name for name, scheme in SCHEMES.items() if scheme.task == "classification"]
REGRESSORS = [name for name in SCHEMES if name not in CLASSIFIERS]
SETTINGS = [(name, False) for name in CLASSIFIERS] + [
    (name, True) for name in CLASSIFIERS if SCHEMES[name].has_published
]

stops_at_ten_steps = pytest.mark.filterwarnings("ignore:Liblinear failed to converge")


def cheap(name, published=False):
    """The scheme, with a handful of networks, trees or folds where it has many."""
    known = scheme_parameters(make_scheme(name, published=published))
    fewer = {"n_networks": 2, "n_estimators": 9} | ({"cv": 2} if name == "stepwise" else {})
    return make_scheme(name, published=published, **{k: fewer[k] for k in fewer if k in known})


def scores(model, rows):
    return (getattr(model, "predict_proba", None) or model.decision_function)(rows)


@pytest.mark.parametrize("name", list_schemes())
def test_a_scheme_is_a_clonable_estimator_for_its_task(name):
    assert is_classifier(clone(make_scheme(name))) == (name in CLASSIFIERS)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_takes_gaps_and_groups_and_gives_a_roc_curve(name):
    rows = np.c_[X, np.full(120, np.nan), np.ones(120)]
    rows[::10, 0] = np.nan
    model = fit_scheme(cheap(name), rows[:80], y[:80], groups=np.arange(80) // 2)
    table = scores(model, rows[80:])
    assert_array_equal(table.argmax(axis=1), model.predict(rows[80:]))
    assert roc_auc_score(np.eye(3)[y[80:]], table) > 0.8


@pytest.mark.parametrize("name", REGRESSORS)
def test_every_regressor_takes_gaps_and_groups(name):
    rows, target = X.copy(), X[:, 1] + X[:, 2]
    rows[::10, 0] = np.nan
    model = fit_scheme(cheap(name), rows[:80], target[:80], groups=np.arange(80) // 2)
    assert model.score(rows[80:], target[80:]) > 0.6


@pytest.mark.parametrize("name", REGRESSORS)
def test_one_wild_row_spoils_no_regressor(name):
    rows, target = X.copy(), X[:, 1] + X[:, 2]
    rows[0] = 999_999_999
    assert cheap(name).fit(rows[:80], target[:80]).score(rows[80:], target[80:]) > 0.6


@pytest.mark.parametrize("name", ["forest", "forest-regression"])
def test_a_forest_splits_far_out_in_a_tail(name):
    rows = np.r_[np.linspace(0, 1, 80), np.geomspace(1e3, 1e6, 40)][:, None]
    high = (rows[:, 0] > 3e4).astype(int)
    assert cheap(name).fit(rows[::2], high[::2]).score(rows[1::2], high[1::2]) > 0.85


def test_groups_reach_the_step_that_cross_fits(rng):
    groups = np.repeat(np.arange(40), 3)
    rows = rng.normal(size=(40, 5))[groups] + 0.01 * rng.normal(size=(120, 5))
    labels = (np.arange(40) % 2)[groups]
    leaky, honest = (
        fit_scheme(make_scheme("pnn-logit", sigma=0.1), rows, labels, given)[-1].coef_[0, 1]
        for given in (None, groups)
    )
    assert leaky > 2
    assert honest < 0.7


def test_sgtm_cannot_read_labels_from_the_pnn_outputs(rng):
    rows, labels = rng.normal(size=(300, 2)), rng.integers(2, size=300)
    model = make_scheme("extended-pnn-ito-sgtm", sigma=3.0)
    features = model[:-1].fit_transform(rows, labels)
    assert model[-1].fit(features[:200], labels[:200]).score(features[200:], labels[200:]) < 0.65


def expanded(*steps):
    return PolynomialFeatures(2, include_bias=False), *steps


@stops_at_ten_steps
@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("logit", [LogisticRegression(class_weight="balanced")]),
        ("linear-svc", [LinearSVC(dual=True, max_iter=10, random_state=0)]),
        ("svm-linear", [SVC(C=0.3, kernel="linear")]),
        ("svm-rbf", [SVC(C=0.3, gamma="auto")]),
        ("forest", [RandomForestClassifier(10, random_state=0)]),
        ("ito-linear-svc", expanded(LinearSVC(dual=True, max_iter=10, random_state=0))),
        ("ito-svc", expanded(SVC(C=0.3, kernel="linear"))),
        ("ito-forest", expanded(RandomForestClassifier(9, random_state=0))),
    ],
)
def test_published_settings_are_those_of_paper_b(name, steps):
    expected = make_pipeline(MinMaxScaler(), *steps).fit(X[:80], y[:80])
    model = make_scheme(name, published=True).fit(X[:80], y[:80])
    assert_allclose(scores(model, X[80:]), scores(expected, X[80:]), atol=2e-3)


@pytest.mark.parametrize(
    ("name", "sigma", "priors"), [("pnn", 0.12, "empirical"), ("pnn-classical", 0.04, "uniform")]
)
def test_the_published_pnns_have_the_papers_widths(name, sigma, priors):
    x = MinMaxScaler().fit(X[:80]).transform(X)
    expected = pnn_proba(x[80:], x[:80], y[:80], sigma, priors=priors)
    model = make_scheme(name, published=True).fit(X[:80], y[:80])
    assert_allclose(model.predict_proba(X[80:]), expected, atol=1e-9)


def test_the_published_flagship_is_the_pipeline_of_paper_a():
    x = MinMaxScaler().fit(X[:80]).transform(X)
    extended = np.c_[x, pnn_proba(x, x[:80], y[:80], 0.12)]
    expected = make_pipeline(*expanded(LinearSVC(tol=1e-8))).fit(extended[:80], y[:80])
    model = make_scheme("extended-pnn-ito-svm", published=True).fit(X[:80], y[:80])
    assert_allclose(
        model.decision_function(X[80:]), expected.decision_function(extended[80:]), atol=0.01
    )


def test_the_menus_default_to_the_flagship():
    first = {menu: next(iter(choices)) for menu, choices in HYBRID_MENUS.items()}
    for model in (make_scheme("hybrid"), make_scheme("hybrid", **first)):
        assert model.get_params() == PNNSVMClassifier().get_params()


@pytest.mark.parametrize(
    ("inputs", "classifier"), list(product(HYBRID_MENUS["inputs"], HYBRID_MENUS["classifier"]))
)
def test_every_choice_from_the_menus_learns(inputs, classifier):
    choices = {"priors": "uniform", "inputs": inputs, "degree": 3, "classifier": classifier}
    if inputs != "x":
        choices["sigma"] = 0.3
    if classifier == "forest":
        choices["n_estimators"] = 9
    assert make_scheme("hybrid", **choices).fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.6


@pytest.mark.parametrize("published", [False, True])
def test_the_menus_offer_every_scheme_of_papers_a_to_c(published):
    menus = product(*HYBRID_MENUS.values())
    choices = [dict(zip(HYBRID_MENUS, choice, strict=True)) for choice in menus]
    offered = {settings(make_scheme("hybrid", published=published, **one)) for one in choices}
    for name in CLASSIFIERS[: CLASSIFIERS.index("forest") + 1]:
        assert settings(make_scheme(name, published=published)) in offered, name


def settings(model):
    return repr([(name, type(step), step.get_params()) for name, step in prefixed_steps(model)])


def test_a_short_name_sets_the_first_step_that_has_it():
    model = make_scheme("extended-pnn-svm", kernel="laplacian", C=5, model__kernel="linear")
    assert (model["pnn"].kernel, model["model"].kernel, model["model"].C) == (
        "laplacian",
        "linear",
        5,
    )


def test_a_seed_reaches_every_step():
    model = make_scheme("extended-pnn-ito-sgtm", random_state=7)
    assert model["pnn"].random_state == model["model"].random_state == 7


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pnn-ito-smv", {}, 'Did you mean "pnn-ito-svm"'),
        ("xgboost", {}, '"pnn-classical", "pnn", .*"ridge"'),
        ("pnn", {"sigam": 1}, 'Did you mean "sigma"'),
        ("logit", {"c": 1}, 'Did you mean "C"'),
        ("extended-pnn-svm", {"degree": 2}, "no parameter 'degree'"),
        ("hybrid", {"input": "x"}, 'Did you mean "inputs"'),
        ("hybrid", {"classifier": "svm"}, "svm-rbf"),
        ("hybrid", {"degree": 0}, "degree must be"),
        ("auto", {"published": True}, "no published settings"),
    ],
)
def test_a_mistake_lists_what_would_work(name, options, message):
    with pytest.raises(ValueError, match=message):
        make_scheme(name, **options)


@stops_at_ten_steps
@pytest.mark.real_data
@pytest.mark.parametrize("table", ["glass", "vehicle", "fertility"])
@pytest.mark.parametrize(("name", "published"), SETTINGS)
def test_every_scheme_runs_on_real_tables(name, published, table):
    rows, labels, test_rows, truth = tables.split(table, 200 if table == "vehicle" else None)
    model = cheap(name, published)
    if name == "stepwise":
        model.set_params(model__order=sorted(set(labels)))
    predicted = model.fit(rows, labels).predict(test_rows)
    assert set(predicted) <= set(labels)
    if table == "vehicle" and not published and name != "stepwise":
        assert np.mean(predicted == truth) > largest_share(truth) + 0.15


def largest_share(labels):
    return np.unique(labels, return_counts=True)[1].max() / len(labels)


@pytest.mark.real_data
def test_the_cascade_beats_the_largest_class_on_ordered_grades():
    rows, labels, test_rows, truth = tables.split("wine_quality_red")
    accuracy = make_scheme("stepwise").fit(rows, labels).score(test_rows, truth)
    assert accuracy > largest_share(truth) + 0.10


@pytest.mark.real_data
@pytest.mark.parametrize("name", REGRESSORS)
def test_the_regressors_explain_half_of_concrete_strength(name):
    rows, strength, test_rows, truth = tables.split("reg_concrete")
    assert cheap(name).fit(rows, strength).score(test_rows, truth) > 0.5
