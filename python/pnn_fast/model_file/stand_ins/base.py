"""What the stand-ins share."""

from typing import Any, NoReturn, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from pnn_fast.functions.checks import Floats
from pnn_fast.functions.memory import blocks

_BATCH_CELLS = 2**18


class StandIn(BaseEstimator):
    @classmethod
    def of(cls, original: Any) -> Self:
        """The stand-in that answers as this fitted step does."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> NoReturn:
        raise TypeError(
            f"A {type(self).__name__} only predicts: to train again, make the model anew."
        )

    def _take(self, original: BaseEstimator, *attributes: str) -> None:
        for attribute in ("n_features_in_", "feature_names_in_", *attributes):
            if hasattr(original, attribute):
                setattr(self, attribute, getattr(original, attribute))


def batches(rows: Floats, width: int) -> list[Floats]:
    return [rows[block] for block in blocks(len(rows), width, cells=_BATCH_CELLS)]
