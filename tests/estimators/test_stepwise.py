import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from pnn_fast import StepwiseClassifier


class ReadsItsColumn(ClassifierMixin, BaseEstimator):
    """Step j answers with column j. Column 3 has the rank, which tells a step which one it is."""

    def fit(self, X, y):
        self.step_, self.n_rows_ = int(X[y == 1, 3].max()), len(X)
        return self

    def decision_function(self, X):
        return X[:, self.step_]


def rows_that_say(verdicts, ranks):
    answers = np.where(np.arange(3) >= np.array(verdicts)[:, None], 1, -1)
    return np.c_[answers, ranks, np.arange(len(ranks))]


ORDER = ["soft", "medium", "hard", "brittle"]
RANKS = np.repeat(np.arange(4), 3)
VERDICTS = [0, 0, 0, 0, 1, 1, 0, 1, 3, 3, 3, 3]


@pytest.fixture
def cascade():
    X, y = rows_that_say(VERDICTS, RANKS), np.array(ORDER)[RANKS]
    return StepwiseClassifier(ReadsItsColumn(), ORDER, cv=3).fit(X, y)


def test_each_step_asks_this_class_or_lower_of_all_rows(cascade):
    assert [(step.step_, step.n_rows_) for step in cascade.estimators_] == [
        (0, 12),
        (1, 12),
        (2, 12),
    ]


def test_the_first_yes_decides(cascade):
    answers = [[1, -9, -9], [-1, 2, 9], [-3, -1, 2], [-1, -2, -3], [0, 0, 0]]
    X = np.c_[answers, np.zeros((5, 2))]
    assert cascade.predict(X).tolist() == [*ORDER, "brittle"]
    assert cascade.classes_.tolist() == ["brittle", "hard", "medium", "soft"]
    assert_allclose(cascade.decision_function(X)[1], [-9, -2, 1, -1])


def test_the_confidence_table_matches_one_worked_by_hand(cascade):
    np.testing.assert_equal(
        cascade.confidence_,
        {
            "soft": {"verdicts": 5, "confidence": 3 / 5, "mistaken": {"medium": 1, "hard": 1}},
            "medium": {"verdicts": 3, "confidence": 2 / 3, "mistaken": {"hard": 1}},
            "hard": {"verdicts": 0, "confidence": np.nan, "mistaken": {}},
            "brittle": {"verdicts": 4, "confidence": 3 / 4, "mistaken": {"hard": 1}},
        },
    )


@pytest.mark.parametrize("copies", [1, 4])
def test_confidence_counts_only_rows_and_groups_that_were_held_out(copies, rng):
    groups = np.repeat(np.arange(150), copies)
    X = rng.normal(size=(150, 2))[groups] + 1e-6 * rng.normal(size=(len(groups), 2))
    y = rng.integers(3, size=150)[groups]
    model = StepwiseClassifier(KNeighborsClassifier(1)).fit(X, y, groups if copies > 1 else None)
    assert model.score(X, y) == 1
    assert all(entry["confidence"] < 0.5 for entry in model.confidence_.values())


def test_an_end_class_of_one_row_is_no_obstacle():
    y = np.array([0, 1, 1, 1, 2, 2, 2, 3])
    X = 10.0 * y[:, None] + np.arange(8)[:, None] / 10
    model = StepwiseClassifier(SVC(kernel="linear")).fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert model.confidence_[1]["mistaken"] == {0: 1}


@pytest.mark.parametrize(
    ("labels", "order", "expected"),
    [
        (["9", "10", "8"], None, ["8", "9", "10"]),
        (["pass", "fail"], None, ["fail", "pass"]),
        ([1, 2, 3], [3, 7, 1, 2], [3, 1, 2]),
    ],
)
def test_the_order_comes_from_the_numbers_or_the_list(labels, order, expected, rng):
    model = StepwiseClassifier(LogisticRegression(), order, cv=2)
    model.fit(rng.normal(size=(4 * len(labels), 1)), labels * 4)
    assert list(model.confidence_) == expected


@pytest.mark.parametrize("order", [None, ["a", "b"], ["a", "b", "b", "c"], "abc"])
def test_text_labels_need_a_whole_order(order):
    with pytest.raises(ValueError, match="order"):
        StepwiseClassifier(LogisticRegression(), order).fit([[0], [1], [2]], ["a", "b", "c"])
