"""`ito_expand` against `PolynomialFeatures`."""

from functools import partial
from statistics import geometric_mean

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.preprocessing import PolynomialFeatures

from benches.harness import duration, publish, race
from pnn_fast import ito_expand

SHAPES = [(200_000, 24, 2), (20_000, 24, 3), (384, 24, 2)]

if __name__ == "__main__":
    rows, ratios = [], []
    for n_rows, n_columns, degree in SHAPES:
        X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
        rivals = [PolynomialFeatures(degree, order=order).fit(X) for order in "CF"]
        assert_array_equal(ito_expand(X, degree), rivals[0].transform(X))
        ours, default, fortran = race(
            partial(ito_expand, X, degree), *(partial(r.transform, X) for r in rivals), seconds=4
        )
        ratios.append(default / ours)
        rows.append(
            {
                "rows x columns, degree": f"{n_rows:,} x {n_columns}, {degree}",
                "ours": duration(ours),
                "times `PolynomialFeatures`": f"{default / ours:.1f}",
                'times its `order="F"`': f"{fortran / ours:.1f}",
            }
        )
    mean = f"**{geometric_mean(ratios):.1f}**"
    rows.append({"rows x columns, degree": "geometric mean", "times `PolynomialFeatures`": mean})
    publish("ito", rows)
