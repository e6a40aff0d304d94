import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import PolynomialFeatures

from pnn_fast import ito_expand
from pnn_fast._pnn_fast import Polynomial
from tests import reference
from tests.problems import LAYOUTS

SHAPES = st.tuples(st.sampled_from([1, 2, 9, 35]), st.sampled_from([1, 2, 5, 11]))


@given(
    SHAPES,
    st.integers(1, 4),
    st.fixed_dictionaries({"include_bias": st.booleans(), "interaction_only": st.booleans()}),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from(list(LAYOUTS)),
)
def test_the_expansion_matches_the_oracle_and_scikit_learn(
    simd_level, rng, shape, degree, options, dtype, layout
):
    X = rng.normal(size=shape).astype(dtype)
    found = ito_expand(LAYOUTS[layout](X), degree, **options)
    assert found.dtype == dtype
    assert_array_equal(found, PolynomialFeatures(degree, **options).fit_transform(X))
    expected = [reference.ito(row, degree, **options) for row in X]
    assert_allclose(found, expected, rtol=4 * np.finfo(dtype).eps)


def test_a_large_expansion_is_the_same_on_every_core(rng):
    X = rng.normal(size=(5000, 24))
    assert_array_equal(ito_expand(X), PolynomialFeatures().fit_transform(X))


def test_degree_zero_is_the_constant():
    assert ito_expand([[2.0, 3.0]], 0).tolist() == [[1.0]]


@given(SHAPES, st.integers(1, 4), st.sampled_from([1, 4, 7]))
def test_a_polynomial_equals_its_terms_times_its_coefficients(simd_level, rng, shape, degree, n):
    X = rng.normal(size=shape)
    terms = np.array([reference.ito(row, degree, include_bias=False) for row in X])
    coef, intercept = rng.normal(size=(n, terms.shape[1])), rng.normal(size=n)
    found = Polynomial(coef, intercept, shape[1], degree).evaluate(X, 2)
    assert_allclose(found, terms @ coef.T + intercept, atol=1e-10)


@pytest.mark.parametrize(
    ("X", "degree", "message"),
    [
        (np.ones((1, 1000)), 4, "42,084,793,751 columns"),
        (np.ones((1, 100)), 10**9, "more than 1e19 columns"),
        (np.broadcast_to(1.0, (10**9, 100)), 2, r"5,151 columns needs 41,208\.0 GB"),
        ([[1.0]], -1, "degree must be"),
        ([[1.0]], 1.5, "degree must be"),
        ([[1.0, np.nan]], 2, "NaN in X, in column 1"),
        ([[np.inf, 1.0]], 2, "infinity in X, in column 0"),
    ],
)
def test_bad_input_is_named(X, degree, message):
    with pytest.raises(ValueError, match=message):
        ito_expand(X, degree)
