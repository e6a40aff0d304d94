"""Arithmetic on expanded rows that costs less than expanding them.

With a 1 put before a row, its expansion up to degree D is every monomial of degree exactly D.
"""

from functools import lru_cache

import numpy as np

from pnn_fast.estimators.solver.workers import checkpoint
from pnn_fast.functions.checks import Floats
from pnn_fast.functions.ito import count_terms, ito_expand
from pnn_fast.functions.memory import blocks


def expanded(rows: Floats, degree: int) -> Floats:
    """(n, terms), on the calling thread."""
    return ito_expand(rows, degree, n_threads=1)


def inner_products(left: Floats, right: Floats, degree: int) -> Floats:
    """(m, n): `expanded(left) @ expanded(right).T`."""
    pairs = list(zip(_powers(left, degree), _powers(right, degree), strict=True))
    products = np.empty((len(left), len(right)))
    for block in blocks(len(left), len(right)):
        checkpoint()
        products[block] = _monomial_sum([a[block] @ b.T for a, b in pairs])
    return products


def squared_norms(rows: Floats, degree: int) -> Floats:
    """(n,): each expanded row's inner product with itself."""
    return _monomial_sum([np.vecdot(power, power) for power in _powers(rows, degree)])


def combination(weights: Floats, rows: Floats, degree: int) -> Floats:
    """(T, terms): `weights @ expanded(rows)`, from an expansion of one degree less."""
    lower, factors = expanded(rows, degree - 1), _after_a_one(rows).T
    once_each = _once_each(rows.shape[1], degree)
    return np.array([((factors * row_weights) @ lower)[once_each] for row_weights in weights])


@lru_cache(maxsize=1)
def _once_each(n_columns: int, degree: int) -> np.ndarray:
    """Which products of a factor and a lower monomial make up the expansion, in its order."""
    # A monomial is its first factor times a lower one that has no earlier factor: those come last.
    tails = [count_terms(later, degree - 1) for later in range(n_columns, -1, -1)]
    return np.arange(tails[0], 0, -1) <= np.array(tails)[:, None]


def _after_a_one(rows: Floats) -> Floats:
    return np.concatenate([np.ones((len(rows), 1)), rows], axis=1)


def _powers(rows: Floats, degree: int) -> list[Floats]:
    powers = [_after_a_one(rows)]
    while len(powers) < degree:
        powers.append(powers[-1] * powers[0])
    return powers


def _monomial_sum(power_sums: list[Floats]) -> Floats:
    """The sum h_D of all monomials of degree D in some numbers, from their power sums p_1..p_D.

    Newton's identity: k h_k = p_1 h_(k-1) + ... + p_(k-1) h_1 + p_k.
    """
    sums = power_sums[:1]
    for k in range(2, len(power_sums) + 1):
        total = power_sums[0] * sums[-1]
        for j in range(2, k):
            total += power_sums[j - 1] * sums[-j]
        total += power_sums[k - 1]
        total *= 1 / k
        sums.append(total)
    return sums[-1]
