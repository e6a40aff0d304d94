"""`PolynomialFeatures`, with the expansion in Rust."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.validation import check_is_fitted, validate_data

from pnn_fast.estimators.validation import naming_columns, query_rows
from pnn_fast.functions.ito import count_terms, ito_expand


class ItoFeatures(PolynomialFeatures):
    """The Ito (Wiener, Kolmogorov-Gabor) expansion: a faster `PolynomialFeatures`.

    It has the same parameters, attributes and output. Dense input is expanded on every core,
    and an expansion too large for memory is refused. Sparse input stays sparse, as there.

    Examples
    --------
    >>> ItoFeatures(include_bias=False).fit_transform([[2.0, 3.0]]).tolist()
    [[2.0, 3.0, 4.0, 6.0, 9.0]]
    """

    def transform(self, X: Any) -> Any:
        """Expand `X` of shape (n, d) to (n, `n_output_features_`)."""
        if sparse.issparse(X):
            return self._twin().transform(validate_data(self, X, reset=False, accept_sparse=True))
        rows = query_rows(self, X)
        lowest, highest = self.degree if np.ndim(self.degree) else (0, self.degree)
        options = {"include_bias": self.include_bias, "interaction_only": self.interaction_only}
        with naming_columns(self, rows):
            terms = ito_expand(rows, highest, **options)
        if lowest > 1:
            bias = int(self.include_bias)
            below = count_terms(rows.shape[1], lowest - 1, self.interaction_only) - 1
            terms = np.delete(terms, np.s_[bias : bias + below], axis=1)
        return np.asarray(terms, order=self.order)

    @property
    def powers_(self) -> NDArray[Any]:
        """Each input's exponent in each term, shape (`n_output_features_`, d)."""
        return self._twin().powers_

    def _twin(self) -> PolynomialFeatures:
        """The parent class keeps private state, which a model file does not restore."""
        check_is_fitted(self)
        twin = PolynomialFeatures(**self.get_params()).set_output(transform="default")
        return twin.fit(np.zeros((1, self.n_features_in_)))
