import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pnn_fast import PNNClassifier
from pnn_fast.workflow import Constraints, TableModel, Upload, UserError, suggest
from pnn_fast.workflow.effects import drivers
from pnn_fast.workflow.reporting.exports import write_table

PARTS = ["sand", "lime", "ash"]


def formula(X):
    """Strength has noise of 2, and cost of 1."""
    strength = 0.5 * X.lime + 0.2 * X.ash + X.days + 5 * (X.mould == "steel")
    return pd.DataFrame({"strength": strength, "cost": 0.3 * X.lime + 0.1 * X.days})


def mixtures(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(100 * rng.dirichlet([4, 3, 2], n), columns=PARTS)
    X = X.assign(days=rng.integers(1, 15, n), mould=rng.choice(["steel", "wood"], n))
    return X, formula(X) + rng.normal(size=(n, 2)) * [2, 1]


@pytest.fixture(scope="module")
def model():
    return TableModel("ridge").fit(*mixtures(400))


def test_recipes_differ_keep_what_the_data_kept_and_have_honest_chances(model):
    found = suggest(model, ["strength>=42", "cost<=10"])
    X, recipes = mixtures(400)[0], found.recipes
    assert len(recipes.drop_duplicates()) == 5
    assert_allclose(recipes[PARTS].sum(axis=1), 100)
    assert found.notes == ['"sand", "lime", "ash" add up to 100, as they did in every past case.']
    assert (recipes.days % 1 == 0).all()
    assert all(recipes[name].between(X[name].min(), X[name].max()).all() for name in X)
    made = formula(recipes).to_numpy() + np.random.default_rng(0).normal(size=(5000, 5, 2)) * [2, 1]
    met = ((made[..., 0] >= 42) & (made[..., 1] <= 10)).mean(axis=0)
    assert_allclose(found.outlook.chance, met, atol=0.15)
    assert found.outlook.chance.is_monotonic_decreasing
    assert met[0] > 0.5
    pd.testing.assert_frame_equal(found.outlook.iloc[:, :-1], model.assess(recipes).frame)


def test_typed_limits_are_kept(model):
    limits = Constraints.parse(
        model.feature_names_in_, ["DAYS=2,5:6", "sand=:50"], ["mould=wood"], ["lime+ash=40"]
    )
    recipes = suggest(model, maximise="strength", constraints=limits, count=3).recipes
    assert set(recipes.mould) == {"wood"}
    assert set(recipes.days) <= {3, 4, 5, 6}
    assert (recipes.sand <= 50).all()
    assert_allclose(recipes.lime + recipes.ash, 40)


def test_a_hopeless_specification_gets_the_nearest_and_says_so(model):
    found = suggest(model, "strength>=200", count=1)
    assert found.cautions[0].startswith("No recipe is likely to meet the specification.")
    assert found.outlook.prediction_strength[0] > mixtures(400)[1].strength.quantile(0.98)


def test_candidates_are_ranked_with_their_own_columns(model, tmp_path):
    X, _ = mixtures(3000, seed=1)
    X.insert(0, "batch", [f"={row}" for row in X.index])
    file = Upload("list.csv", X.to_csv(index=False).encode())
    wood = Constraints(fixed={"mould": "wood"})
    best = formula(X).strength[X.mould == "wood"].nlargest(3).index
    found = suggest(model, maximise="strength", candidates=file, constraints=wood, count=2)
    assert int(found.recipes.batch[0][1:]) in best
    assert found.outlook.improvement.is_monotonic_decreasing
    assert found.notes[0].startswith(f"Passed over {(X.mould != 'wood').sum():,} candidates")
    write_table(found.frame, tmp_path / "next.csv")
    assert pd.read_csv(tmp_path / "next.csv").batch.tolist() == list("'" + found.recipes.batch)
    cheapest = suggest(model, minimise="cost", candidates=X, count=1).recipes
    assert formula(cheapest).cost[0] < formula(X).cost.quantile(0.01)


def test_a_class_is_sought_and_the_nearest_real_case_is_given():
    X, y = mixtures(200)
    grades = pd.Series(np.where(y.strength > 35, "Pass", "Fail"), name="grade")
    grader = TableModel("pnn").fit(X.assign(remarks=None), grades)
    frame = suggest(grader, "grade=pass", count=2).frame
    assert "remarks" not in frame
    assert_allclose(frame.chance, frame.p_Pass)
    assert (formula(frame).strength > 35).all()
    assert_allclose(frame.nearest_lime, X.lime[frame.nearest_case - 1])
    assert list(frame.nearest_grade) == list(grades[frame.nearest_case - 1])


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"fixed": {"mould": "stel"}}, 'no category "stel". Did you mean "steel"'),
        ({"fixed": {"lim": 3}}, 'no input "lim"'),
        ({"fixed": {"days": 9}, "ranges": {"days": (1, 3)}}, "fixed at 9, outside"),
        ({"ranges": {"mould": (0, 1)}}, "does not hold numbers"),
        ({"ranges": {"days": ("few", 1)}}, '"few" is not a number'),
        ({"ranges": {"sand": (70, 80), "lime": (60, 70)}}, '"ash" cannot add up to 100'),
    ],
)
def test_bad_limits_are_named(model, limits, message):
    with pytest.raises(UserError, match=message):
        suggest(model, "strength>=40", constraints=Constraints(**limits))


def test_a_model_that_cannot_suggest_says_why():
    X, y = mixtures(30)
    with pytest.raises(UserError, match="Train it again"):
        suggest(TableModel("ridge", checks=False).fit(X, y), "cost<=3")
    with pytest.raises(UserError, match="is a PNNClassifier"):
        suggest(PNNClassifier(1.0).fit(X[PARTS], X.mould), "mould=wood")


def test_effects_are_in_real_units_over_the_range_that_has_data(model):
    strength, cost = drivers(model)
    assert cost.shares.index[0] == "lime"
    effects = {effect.spec.name: effect for effect in strength.effects}
    days, mould = effects["days"], effects["mould"]
    assert days.values.iloc[[0, -1]].tolist() == [1, 14]
    assert np.polyfit(days.values, days.means.strength, 1)[0] == pytest.approx(1, abs=0.1)
    assert mould.values.tolist() == ["steel", "wood"]
    assert -np.diff(mould.means.strength) == pytest.approx(5, abs=0.5)


def test_the_best_so_far_is_known_where_only_another_outcome_keeps_cases(rng):
    X = pd.DataFrame(rng.random((60, 2)), columns=["a", "b"])
    model = TableModel(("ridge", "grnn")).fit(X, 10 * X.add_prefix("y"))
    (note,) = suggest(model, "yb>=5", maximise="ya", candidates=X).notes
    assert float(note.split(" of ")[1].split(",")[0]) == pytest.approx(
        10 * X.a[X.b > 0.5].max(), 0.05
    )
