"""How sure a table model is, and why, for one target and for several."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pnn_fast import load_model, save_model
from pnn_fast.workflow import TableModel, UserError


def cases(n, seed=0):
    """Strength is ten times noisier when hot. Mass was not always measured."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"carbon": rng.random(n).round(2), "heat": rng.integers(0, 100, n)})
    X["kind"] = rng.choice(["cast", "rolled"], n)
    noise = np.where(X.heat > 50, 10, 1) * rng.normal(size=n)
    strength = 100 * X.carbon + 30 * (X.kind == "rolled") + noise
    mass = (X.heat + rng.normal(size=n)).where(rng.random(n) > 0.2)
    return X, pd.DataFrame({"strength": strength, "mass": mass})


def inside(bounds, truth):
    return (bounds[..., 0] <= truth) & (truth <= bounds[..., 1])


@pytest.fixture(scope="module")
def both():
    return TableModel(("ridge", "grnn")).fit(*cases(600))


@pytest.mark.parametrize("scheme", ["ridge", "grnn", "ito-sgtm"])
def test_the_quiet_and_the_noisy_half_are_each_covered(scheme):
    (X, y), (new, truth) = cases(800), cases(4000, seed=1)
    model = TableModel(scheme).fit(X, y.strength)
    covered = inside(model.predict_interval(new), truth.strength)
    assert covered.groupby(new.heat > 50).mean().between(0.85, 0.95).all()
    assert inside(model.predict_interval(new, 0.5), truth.strength).mean() == pytest.approx(
        0.5, abs=0.05
    )


def test_repeats_of_a_case_do_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.random((150, 3))).add_prefix("x"), rng.normal(size=150)
    groups = np.arange(150).repeat(3)
    repeats = X.iloc[groups] + rng.normal(0, 1e-3, (450, 3))
    model = TableModel("grnn", params={"sigma": 0.02}).fit(repeats, y[groups], groups)
    assert (
        inside(model.predict_interval(rng.random((2000, 3))), rng.normal(size=2000)).mean() > 0.85
    )


def test_intervals_widen_far_from_the_data(both):
    rows = pd.DataFrame({"carbon": [0.5, 4], "heat": 20, "kind": "cast"})
    near, far = np.diff(both.predict_interval(rows))[:, 0, 0]
    assert far > 3 * near


def test_a_range_goes_below_zero_only_if_the_outcome_ever_did():
    X, _ = cases(300)
    skewed = np.random.default_rng(0).lognormal(size=300)
    assert TableModel("ridge").fit(X, skewed).predict_interval(X).min() == 0
    assert TableModel("ridge").fit(X, skewed - 0.3).predict_interval(X).min() < -0.3


def test_several_targets_get_named_columns_and_survive_a_file(both):
    new, truth = cases(1000, seed=1)
    save_model(both, file := BytesIO())
    scores = load_model(BytesIO(file.getvalue())).assess(new[:9], explain=1).frame
    pd.testing.assert_frame_equal(scores, both.assess(new[:9], explain=1).frame)
    parts = [f"{part}_{name}" for name in truth for part in ("prediction", "low", "high")]
    assert list(scores)[:8] == [*parts, "reason_1_strength", "reason_1_mass"]
    covered = inside(both.predict_interval(new), truth.to_numpy())
    assert_allclose(covered.sum(axis=0) / truth.count(), 0.9, atol=0.04)
    assert list(both.similar(new)) == ["carbon", "heat", "kind", "strength", "mass"]


def test_contributions_add_up_and_find_what_matters(both):
    new, _ = cases(20, seed=1)
    new.loc[0, "carbon"] = np.nan
    values, base = both.contributions(new[["kind", "carbon", "heat"]])
    assert_allclose(base + values.sum(axis=1), both.predict(new))
    assert_allclose(
        values[1:, 0, 0], 100 * (new.carbon[1:] - cases(600)[0].carbon.mean()), atol=1.5
    )
    assert_allclose(both.feature_importances_, [0.31, 0.5, 0.19], atol=0.04)


def test_reasons_name_the_value_and_what_it_did():
    X, y = cases(300)
    case = pd.DataFrame({"carbon": [0.81], "heat": None, "kind": "cast"})
    first, second, third, fourth = (
        TableModel("ridge").fit(X, y.strength).assess(case, explain=4).frame.filter(like="reason")
    ).iloc[0]
    assert first[:-2] in ("carbon=0.81 (+2", "carbon=0.81 (+3")
    assert second.startswith("kind=cast (-1")
    assert third.startswith("heat=empty")
    assert pd.isna(fourth)
    grader = TableModel("logit").fit(X, np.where(X.carbon > 0.5, "hard", "soft"))
    assert grader.assess(X[:20], explain=1).frame.reason_1.str.match(r"carbon=.* \(\+0\.").all()


def test_bad_requests_are_named(both):
    new, _ = cases(2)
    with pytest.raises(ValueError, match="between 0 and 1"):
        both.assess(new, coverage=90)
    with pytest.raises(UserError, match="from 0 to 100 reasons"):
        both.assess(new, explain=-1)
    unchecked = TableModel("ridge", checks=False).fit(new, [1, 2])
    assert unchecked.assess(new).frame[["low", "high"]].isna().all(axis=None)
    assert not hasattr(unchecked, "feature_importances_")
    with pytest.raises(UserError, match="Train it again"):
        unchecked.predict_interval(new)


@pytest.mark.parametrize("scheme", ["auto-regression", "ridge"])
def test_a_range_allows_for_a_new_gap_and_for_a_value_beyond_the_data(scheme, rng):
    X = pd.DataFrame(rng.random((500, 2)), columns=["carbon", "noise"])
    y = 10 * X.carbon + rng.normal(0, 0.1, 500)
    model, new, truth = TableModel(scheme).fit(X[:80], y[:80]), X[80:], y[80:]
    for each in [model, model.estimator_] if scheme == "auto-regression" else [model]:
        assert inside(each.predict_interval(new.assign(carbon=np.nan)), truth).mean() > 0.8
        beyond = new.assign(carbon=1 + new.carbon / 2)
        assert inside(each.predict_interval(beyond), 10 * beyond.carbon).mean() > 0.85
        assert np.diff(each.predict_interval(new.assign(noise=np.nan))).mean() < 1.5


def test_pandas_own_gap_may_stand_for_a_target_and_a_duration_is_refused():
    X, y = cases(40)
    nullable = TableModel("ridge").fit(X, y.astype("Float64"))
    assert_allclose(nullable.predict(X), TableModel("ridge").fit(X, y).predict(X))
    with pytest.raises(TypeError, match="real numbers"):
        TableModel("ridge").fit(X, pd.to_timedelta(y.mass, "h"))
