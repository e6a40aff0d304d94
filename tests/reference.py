"""The formulas in plain Python: the oracle that everything else is held to.

Each function takes one query. Labels may be anything sortable, and classes come in sorted order.
"""

import itertools
import math
import sys


def exponent(query, pattern, sigma, kernel="gaussian"):
    """Minus the log of the kernel. A NaN in the query leaves its column out."""
    widths = sigma if hasattr(sigma, "__len__") else [sigma] * len(query)
    steps = [
        (float(q) - float(p)) / float(width)
        for q, p, width in zip(query, pattern, widths, strict=True)
        if not math.isnan(q)
    ]
    if kernel == "laplacian":
        return math.fsum(abs(step) for step in steps)
    squared = math.fsum(step * step for step in steps)
    return squared if kernel == "gaussian" else math.sqrt(squared)


def log(value):
    return math.log(value) if value > 0 else -math.inf


def log_sum(logs):
    top = max(logs, default=-math.inf)
    return top if top == -math.inf else top + log(math.fsum(math.exp(x - top) for x in logs))


def log_terms(query, patterns, sigma, kernel="gaussian", weights=None):
    weights = [1] * len(patterns) if weights is None else weights
    return [
        log(weight) - exponent(query, pattern, sigma, kernel)
        for pattern, weight in zip(patterns, weights, strict=True)
    ]


def by_class(values, labels):
    pairs = list(zip(values, labels, strict=True))
    return [[value for value, label in pairs if label == own] for own in sorted(set(labels))]


def class_log_sums(query, patterns, labels, sigma, kernel="gaussian", weights=None):
    terms = log_terms(query, patterns, sigma, kernel, weights)
    return [log_sum(logs) for logs in by_class(terms, labels)]


def shares(query, patterns, labels, sigma, kernel="gaussian", weights=None, priors="empirical"):
    """Each pattern's share of the vote: its term, times its class's prior over class weight."""
    weights = [1] * len(patterns) if weights is None else weights
    totals = [math.fsum(own) for own in by_class(weights, labels)]
    if isinstance(priors, str):
        priors = totals if priors == "empirical" else [1] * len(totals)
    factors = [prior / total if total else 0 for prior, total in zip(priors, totals, strict=True)]
    factor_of = dict(zip(sorted(set(labels)), factors, strict=True))
    votes = [weight * factor_of[label] for weight, label in zip(weights, labels, strict=True)]
    return normalised(log_terms(query, patterns, sigma, kernel, votes))


def normalised(logs):
    top = max(logs)
    terms = [math.exp(x - top) for x in logs]
    total = math.fsum(terms)
    return [term / total for term in terms]


def proba(query, patterns, labels, sigma, kernel="gaussian", weights=None, priors="empirical"):
    votes = shares(query, patterns, labels, sigma, kernel, weights, priors)
    return [math.fsum(own) for own in by_class(votes, labels)]


def grnn(query, patterns, targets, sigma, kernel="gaussian", weights=None):
    """The kernel-weighted mean of one target."""
    votes = normalised(log_terms(query, patterns, sigma, kernel, weights))
    return math.fsum(vote * float(target) for vote, target in zip(votes, targets, strict=True))


def ito(row, degree=2, include_bias=True, interaction_only=False):
    choose = itertools.combinations if interaction_only else itertools.combinations_with_replacement
    return [
        math.prod(map(float, factors))
        for size in range(0 if include_bias else 1, degree + 1)
        for factors in choose(row, size)
    ]


def tie_allowance(query, patterns, sigma, kernel="gaussian", weights=None):
    """How far float64 rounding of the exponents may move a share of the vote.

    An exponent e over d columns takes about d + 6 roundings of half an epsilon each, here and in
    the code under test, so the two may differ by slack = (d + 6) * epsilon * e. Each term then
    moves by a factor of exp(slack), and a share by at most what the terms other than the largest
    can gain against it. That is nothing unless e is huge and two terms nearly tie.
    """
    best, *others = sorted(log_terms(query, patterns, sigma, kernel, weights), reverse=True)
    swing = 2 * (len(query) + 6) * sys.float_info.epsilon * abs(best)
    rivals = math.fsum(math.exp(min(other - best + swing, 0)) for other in others)
    return min(swing, 1) * min(rivals, 1)


def broken_line(x, knots, heights):
    """Flat beyond the knots."""
    for (x0, y0), (x1, y1) in itertools.pairwise(zip(knots, heights, strict=True)):
        if x0 <= x <= x1:
            return y0 + (y1 - y0) * (x - x0) / (x1 - x0)
    return heights[0] if x < knots[0] else heights[-1]


def warped(positions, geometry):
    pairs = zip(positions, geometry.warps.tolist(), strict=True)
    return [broken_line(position, range(len(warp)), warp) for position, warp in pairs]


def dot(left, right):
    return math.fsum(a * b for a, b in zip(left, right, strict=True))


def learned_kernel(query, pattern, geometry):
    """The sum of a `Geometry`'s terms, between two warped rows."""
    total = 0.0
    terms = zip(geometry.shapes, geometry.heights, geometry.scales.tolist(), strict=True)
    for shape, height, scales in terms:
        q, p = ([x * s for x, s in zip(row, scales, strict=True)] for row in (query, pattern))
        steps = [a - b for a, b in zip(q, p, strict=True)]
        if shape == "quadratic":
            total += height * (dot(q, p) + dot(q, p) ** 2)
        elif shape == "laplacian":
            total += height * math.exp(-math.fsum(map(abs, steps)))
        else:
            if geometry.rotation is not None:
                steps = [dot(axis, steps) for axis in geometry.rotation.tolist()]
            r = math.hypot(*steps)
            total += height * math.exp(-r) * (1 + r + r * r / 3 if shape == "matern" else 1)
    return total


def expert_scores(query, positions, experts):
    """The scores of a query's positions, from the training rows' positions and an `Experts`."""
    row, node = warped(query, experts.geometry), 0
    while node < len(experts.cuts):
        node = 2 * node + 1 + (dot(row, experts.axes[node]) > experts.cuts[node])
    cell, size = node - len(experts.cuts), experts.patterns.shape[1]
    patterns = (warped(positions[p].tolist(), experts.geometry) for p in experts.patterns[cell])
    terms = [1 + learned_kernel(row, pattern, experts.geometry) for pattern in patterns]
    return [dot(terms, votes) for votes in experts.votes[cell * size :][:size].T.tolist()]
