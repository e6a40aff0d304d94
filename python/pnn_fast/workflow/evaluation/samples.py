"""A table's targets as the evaluation counts them, and samples that keep every class."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes
from pnn_fast.workflow.reading import Table


def targets(table: Table) -> NDArray[Any]:
    """The target as numbers, or as positions in `table.classes`."""
    return pd.Index(list(table.classes)).get_indexer(table.y) if table.classes else table.y


def sampled(truth: NDArray[Any], size: int, rng: np.random.Generator) -> Codes:
    """At most `size` random positions, with every class in proportion and none left out."""
    if len(truth) <= size:
        return np.arange(len(truth))
    order = rng.permutation(len(truth))
    if truth.dtype.kind == "i":
        codes = pd.Series(truth[order])
        turns = codes.groupby(codes).cumcount() / np.bincount(truth)[codes]
        order = order[np.argsort(turns.to_numpy(), kind="stable")]
    return np.sort(order[:size])
