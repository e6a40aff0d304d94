"""Random scoring problems for property tests."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from pnn_fast.functions.checks import KERNELS
from tests import reference

TOLERANCE = {np.dtype("float64"): 1e-9, np.dtype("float32"): 1e-4}
OFFSET = {np.dtype("float64"): 1e6, np.dtype("float32"): 1e3}


def unaligned(array):
    buffer = np.zeros(array.nbytes + 1, np.uint8)[1:]
    copy = buffer.view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(np.repeat(array, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "read-only": read_only,
    "unaligned": unaligned,
}


@dataclass
class Problem:
    queries: np.ndarray
    patterns: np.ndarray
    labels: np.ndarray
    sigma: np.ndarray
    kernel: str
    weights: np.ndarray | None
    dtype: np.dtype

    def expected(self, formula, targets=None, **options):
        targets = (self.labels if targets is None else targets).tolist()
        patterns, sigma = self.patterns.tolist(), self.sigma.tolist()
        return np.array(
            [
                formula(query, patterns, targets, sigma, self.kernel, self.weights, **options)
                for query in self.queries.tolist()
            ]
        )

    def allowed(self):
        """The promised error of each row's probabilities, as a column."""
        patterns, sigma = self.patterns.tolist(), self.sigma.tolist()
        ties = [
            reference.tie_allowance(query, patterns, sigma, self.kernel, self.weights)
            for query in self.queries.tolist()
        ]
        return TOLERANCE[self.dtype] + np.array(ties)[:, None]


@st.composite
def problems(draw, sizes=(1, 2, 7, 16, 33, 70, 300), gaps=True):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_patterns = draw(st.sampled_from(sizes))
    n_queries = draw(st.sampled_from([1, 2, 4, 7, 13]))
    n_columns = draw(st.sampled_from([1, 2, 3, 9]))
    dtype = np.dtype(draw(st.sampled_from(["float64", "float32"])))
    sigma = 10 ** draw(st.floats(-8, 8) | st.floats(-2, 1)) * rng.uniform(0.5, 2, n_columns)

    rows = rng.normal(size=(n_patterns + n_queries, n_columns))
    match draw(st.sampled_from(["normal", "offset", "grid", "far clusters"])):
        case "offset":
            rows += OFFSET[dtype]
        case "grid":
            rows = rows.round()
        case "far clusters":  # neighbours at the scale of sigma, very far from any one centre
            rows = sigma * (rows + 100 * OFFSET[dtype] * rng.integers(0, 3, (len(rows), 1)))
    queries, patterns = np.split(rows.astype(dtype), [n_queries])
    if gaps and draw(st.booleans()):
        queries[rng.random(queries.shape) < 0.3] = np.nan
    if draw(st.booleans()):
        sigma[rng.random(n_columns) < 0.3] = np.inf

    weights = None
    if draw(st.booleans()):
        weights = 10 ** rng.uniform(-3, 3, n_patterns) * (rng.random(n_patterns) < 0.8)
        weights[0] = 1.0
    layout = LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))]
    labels = rng.integers(0, draw(st.integers(1, 5)), n_patterns)
    kernel = draw(st.sampled_from(KERNELS))
    return Problem(layout(queries), layout(patterns), labels, sigma, kernel, weights, dtype)
