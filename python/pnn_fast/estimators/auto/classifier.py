"""A classifier with nothing to set."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from pnn_fast.columns import CodedRows
from pnn_fast.estimators.auto.base import AutoModel
from pnn_fast.estimators.auto.fitting import fit_network
from pnn_fast.estimators.auto.level_means import Targets
from pnn_fast.estimators.auto.training import by_appearance
from pnn_fast.estimators.blas import blas_threads
from pnn_fast.estimators.calibration import fit_temperature, tempered_proba
from pnn_fast.estimators.folds import in_one_group
from pnn_fast.estimators.frame_encoder import training_codes
from pnn_fast.estimators.validation import all_or_nothing, training_targets
from pnn_fast.functions.checks import Codes, Floats, as_weights, encoded
from pnn_fast.functions.memory import check_fits
from pnn_fast.functions.threads import thread_count

_RIDGE_ROWS = 2
"""A ridge shrinks a class's scores about as this many rows of other classes would."""
_DONORS = 8
"""How many similar rows lend their values to a gap that training did not have."""


class AutoClassifier(ClassifierMixin, AutoModel):
    """An accurate classifier for tables of any size, with nothing to set or prepare.

    It takes pandas and Polars frames or arrays with numbers, text categories, booleans, dates
    and gaps; columns of IDs or free text are ignored. Each training row votes through a kernel,
    as in a PNN, but the kernel is learned from the table and the votes' weights are solved for.
    The recipe may improve between releases.

    Parameters
    ----------
    n_threads : int, default=None
        None uses every core the process may, within `OMP_NUM_THREADS` and threadpoolctl limits.
    random_state : int, RandomState or None, default=0
        Seeds the batches of rows that the kernel is learned from.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    encoder_ : FrameEncoder
        Its `kinds_` and `categories_` say how each column was read.
    patterns_ : ndarray of shape (n_patterns, n_encoded_features)
        The training rows, shuffled and encoded.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the model's `contributions`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from pnn_fast import AutoClassifier
    >>> X = [[1.0, "matt"], [None, "matt"], [1.2, "matt"], [3.1, "gloss"], [2.9, None]]
    >>> model = AutoClassifier().fit(X, ["pass", "pass", "pass", "fail", "fail"])
    >>> model.predict([[0.9, "matt"], [3.0, "satin"]]).tolist()
    ['pass', 'fail']
    """

    @all_or_nothing
    @blas_threads(1)
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Read the columns, learn the kernel, and solve for the rows' votes.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row's error counts. Only their ratios matter.
        groups : array-like of shape (n_samples,), default=None
            The patient or batch of each row. Learning and calibration leave a group out whole.
            Without groups, they do the same for the copies of a row.

        Returns
        -------
        self
        """
        threads, coded = thread_count(self.n_threads), training_codes(self, X)
        names, labels = encoded(training_targets(self, y, len(coded)), len(coded), "y")
        job = f"Scoring {len(coded):,} training rows in {len(names):,} classes"
        remedy = "pass fewer classes or, if y is a quantity, use AutoRegressor"
        check_fits(100 * len(coded) * len(names), job, remedy)
        weights = as_weights(sample_weight, len(coded))
        sizes = np.bincount(labels, weights > 0)[labels]
        weights, units, grouped, seed = self._keep_cases(
            coded, names[labels], sizes, weights, groups
        )

        # Numbered as they appear, the classes' names cannot even change the order of a sum.
        labels = labels[self.case_positions_]
        self.class_columns_ = by_appearance(np.r_[labels, np.arange(len(names))])[len(labels) :]
        classes = self.class_columns_[labels]
        priors = np.bincount(classes, weights, len(names)) / weights.sum()
        truth = classes[:, None] == np.arange(len(names))
        # No temperature can help a row whose class is left out with it.
        alone = in_one_group(classes, units, weights)
        judges = weights * ~alone * (len(names) > 1)
        # Nor can learning see what its ridge does to such a class, so that is undone here.
        counts = np.bincount(classes[alone], minlength=len(names))
        unit = 1 + np.divide(_RIDGE_ROWS, counts, out=np.zeros(len(names)), where=counts > 0)

        def temperature(scores: Floats, rows: Codes) -> float:
            return fit_temperature(priors + unit * scores, classes[rows], judges[rows])

        def brier(scores: Floats, rows: Codes) -> float:
            errors = tempered_proba(priors + unit * scores, temperature(scores, rows)) - truth[rows]
            return float(judges[rows] @ np.vecdot(errors, errors))

        targets = Targets(truth - priors, weights, units, grouped)
        network, held = fit_network(self.cases_, coded.specs, targets, True, brier, seed, threads)
        self.classes_ = names
        self.n_donors_ = min(_DONORS, int(len(classes) ** 0.5))
        self.networks_ = (replace(network, offset=priors, unit=unit),)
        self.temperature_ = temperature(held.unseen, held.rows)
        self._networks()
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row, shape (n_samples,)."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, shape (n_samples, n_classes)."""
        return self._outputs(self._coded(X))

    def proba_of_encoded(self, rows: Floats) -> Floats:
        """`predict_proba` of rows that have been through `encoder_` already."""
        return self.predict_proba(CodedRows(rows, self.encoder_.specs_))

    def _outputs(self, coded: Floats) -> Floats:
        proba = np.empty((len(coded), len(self.classes_)), coded.dtype)
        for block, _, scores, _ in self._scored(coded):
            proba[block] = self._proba(scores)
            if self.n_donors_ and np.isnan(coded[block].min()):
                # Filled with a mean, the row could seem sure of a class that the gap decides.
                network, threads = self._networks()[0], thread_count(self.n_threads)
                rows, filled = network.completions(coded[block], self.n_donors_, threads)
                each = (self._proba(network.scores(one, threads)[0]) for one in filled)
                proba[block][rows] = sum(each) / self.n_donors_
        return proba

    def _proba(self, scores: Floats) -> Floats:
        return tempered_proba(scores, self.temperature_).T[self.class_columns_].T
