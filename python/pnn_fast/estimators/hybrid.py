"""The hybrid: a polynomial SVM on the scaled inputs and a PNN's outputs."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from pnn_fast.estimators.calibration import fit_temperature, tempered_proba, top_class
from pnn_fast.estimators.folds import in_one_group, split_up
from pnn_fast.estimators.ito_svc import (
    ItoSVC,
    check_task,
    finite,
    one_column_for_two,
    polynomial_of,
    train,
)
from pnn_fast.estimators.kernel.density import log_densities
from pnn_fast.estimators.kernel.model import group_codes
from pnn_fast.estimators.kernel.transformer import PNNTransformer
from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.estimators.tails import Tails
from pnn_fast.estimators.validation import (
    all_or_nothing,
    check_finite,
    naming_columns,
    query_rows,
    training_data,
)
from pnn_fast.functions.checks import Floats, as_weights, encoded
from pnn_fast.functions.memory import blocks
from pnn_fast.functions.threads import thread_count


class PNNSVMClassifier(ClassifierMixin, BaseEstimator):
    """Scale the columns, append a PNN's class probabilities, and fit an `ItoSVC` to both.

    NaN is a gap: the PNN leaves it out of a query's distances, and the SVM sees the median.

    Parameters
    ----------
    sigma : {"auto", "isotropic"}, float or array-like of shape (n_features,), default="auto"
        The PNN's width, as in `PNNClassifier`, in the units of the scaled columns.
    degree : int, default=2
        The degree of the SVM's polynomials.
    C : "auto" or float, default="auto"
        As in `ItoSVC`.
    cv : {"auto", "loo", "in-sample"}, int or splitter, default="auto"
        How training rows get their PNN outputs, as in `PNNTransformer`. With "in-sample", as
        published, a row's outputs give its label away, and the probabilities are too sure.
    scale : bool, default=True
        Standardise each column by its usual values, and draw far ones in, so that a stray 99999
        does no harm while far values that are common stay distinct. False takes the columns as
        they are, as after the published min-max scaling.
    kernel : {"gaussian", "exponential", "laplacian"}, default="gaussian"
        The PNN's kernel.
    priors : {"empirical", "uniform"} or array-like of shape (n_classes,), default="empirical"
        The PNN's class priors. To favour a class in the predictions, use `class_weight`.
    class_weight : dict or "balanced", default=None
        Weights of the classes in the SVM's loss and in the calibration.
    max_patterns : int, default=None
        Compress the PNN to at most this many prototypes. The SVM still trains on every row.
    n_threads : int, default=None
        None uses every core the process may, within `OMP_NUM_THREADS` and threadpoolctl limits.
    random_state : int, RandomState or None, default=0
        Seeds all folds and samples.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    sigma_ : ndarray of shape (n_features,)
        The widths in use.
    C_ : float
        The C in use.
    temperature_ : float
        The probabilities are the softmax of the scores over this.
    pnn_ : PNNTransformer
        Fitted to the scaled columns.
    svm_ : ItoSVC
        Takes the scaled columns, followed by the PNN's outputs.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from pnn_fast import PNNSVMClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PNNSVMClassifier().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    >>> model.predict_proba(X[1::2]).shape
    (89, 3)
    """

    def __init__(
        self,
        sigma: str | ArrayLike = "auto",
        *,
        degree: int = 2,
        C: str | float = "auto",
        cv: Any = "auto",
        scale: bool = True,
        kernel: str = "gaussian",
        priors: str | ArrayLike = "empirical",
        class_weight: dict[Any, float] | str | None = None,
        max_patterns: int | None = None,
        n_threads: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sigma = sigma
        self.degree = degree
        self.C = C
        self.cv = cv
        self.scale = scale
        self.kernel = kernel
        self.priors = priors
        self.class_weight = class_weight
        self.max_patterns = max_patterns
        self.n_threads = n_threads
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the PNN, then the SVM, then the temperature on rows that the SVM did not see.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row, in every step.
        groups : array-like of shape (n_samples,), default=None
            The patient or batch of each row. Whatever leaves rows out leaves a group out whole,
            but for the rows of a class that no other group has.

        Returns
        -------
        self
        """
        rows, labels = training_data(self, X, y, gaps=True)
        weights = as_weights(sample_weight, len(rows))
        names, classes = encoded(labels, len(rows), "y")
        n_classes = len(names)
        # Only their own dtype marks labels such as 0.5 and 1.5 as categories.
        checked = y if getattr(y, "ndim", None) == 1 else labels
        if (codes := group_codes(groups, len(rows))) is not None:
            # Left out whole, such a class would teach the SVM that the PNN never votes for it.
            confined = in_one_group(classes, codes, weights)
            groups = split_up(codes, rows, confined) if confined.any() else groups
        shared: dict[str, Any] = {"n_threads": self.n_threads, "random_state": self.random_state}
        svm = ItoSVC(self.degree, C=self.C, class_weight=self.class_weight, **shared)
        check_task(svm, int(np.count_nonzero(weights)), rows.shape[1] + n_classes, n_classes)
        pnn = PNNTransformer(
            self.sigma,
            passthrough=True,
            cv=self.cv,
            kernel=self.kernel,
            priors=self.priors,
            max_patterns=self.max_patterns,
            **shared,
        ).set_output(transform="default")

        scaling, tails = _scaling(self.scale, rows, weights)
        scaled = tails.drawn_in(scaling.standardised(rows, np.inf))
        inputs = pnn.fit_transform(scaled, checked, sample_weight=weights, groups=groups)
        gains = np.ones(inputs.shape[1])
        if self.scale:
            # At full length, the products of many columns would drown the PNN's few outputs.
            gains[:-n_classes] /= np.sqrt(max(np.isfinite(scaling.scale).sum(), 1))
        held_out = train(
            svm, inputs, checked, weights, groups, hold_out=True, n_given=rows.shape[1], gains=gains
        )

        self.scaling_, self.tails_, self.pnn_, self.svm_ = scaling, tails, pnn, svm
        self.classes_, self.sigma_, self.C_ = svm.classes_, pnn.sigma_, svm.C_
        self.temperature_ = fit_temperature(*held_out)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The SVM's scores: shape (n_samples, n_classes), or (n_samples,) for two classes."""
        return self._scores_and_log_totals(query_rows(self, X))[0]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the highest score and probability for each row, shape (n_samples,)."""
        winners = top_class(self.decision_function(X))
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The calibrated probability of each class, shape (n_samples, n_classes)."""
        return tempered_proba(self.decision_function(X), self.temperature_)

    def score_samples(self, X: ArrayLike) -> Floats:
        """The PNN's log density at each scaled row, shape (n_samples,); low means unusual."""
        return self.proba_and_log_density(X)[1]

    def proba_and_log_density(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """`predict_proba` and `score_samples`, for the price of one."""
        rows = query_rows(self, X)
        scores, log_totals = self._scores_and_log_totals(rows)
        return tempered_proba(scores, self.temperature_), log_densities(self.pnn_, rows, log_totals)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _scores_and_log_totals(self, rows: Floats) -> tuple[Floats, Floats]:
        pnn, tails, threads = self.pnn_, self.tails_, thread_count(self.n_threads)
        if self.svm_.support_vectors_ is not None:
            return self._in_two_passes(rows, threads)
        with naming_columns(self, rows, gaps=True):
            scores, log_totals = pnn.pattern_set.hybrid_scores(
                rows,
                self.scaling_.centre,
                self.scaling_.scale,
                (tails.limit, tails.starts, tails.knots, tails.images),
                pnn.fill_,
                pnn.class_factors_,
                polynomial_of(self.svm_),
                threads,
            )
        return one_column_for_two(finite(scores)), log_totals

    def _in_two_passes(self, rows: Floats, threads: int) -> tuple[Floats, Floats]:
        """For data so wide that the SVM keeps support vectors in place of a polynomial."""
        check_finite(self, rows, gaps=True)
        scores, log_totals = [], []
        for block in blocks(*rows.shape):
            scaled = self.tails_.drawn_in(self.scaling_.standardised(rows[block], np.inf))
            scores.append(self.svm_.decision_function(np.asarray(self.pnn_.transform(scaled))))
            log_totals.append(self.pnn_.pattern_set.log_total(scaled, threads)[:, 0])
        dtype = rows.dtype
        return np.concatenate(scores, dtype=dtype), np.concatenate(log_totals, dtype=dtype)


def _scaling(scale: bool, rows: Floats, weights: Floats) -> tuple[ColumnScaling, Tails]:
    """The map that the `scale` parameter asks for, and what becomes of far values."""
    if not isinstance(scale, bool | np.bool_):
        raise ValueError(f"scale must be True or False, got {scale!r}.")
    if scale:
        scaling = ColumnScaling.of(rows, weights)
        return scaling, Tails.of(scaling.standardised(rows[weights > 0], np.inf))
    zeros = np.zeros(rows.shape[1])
    return ColumnScaling(centre=zeros, scale=zeros + 1, median=zeros), Tails.clipped_at(
        np.inf, len(zeros)
    )
