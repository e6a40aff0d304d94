"""What `AutoClassifier` and `AutoRegressor` share: their cases, their networks, and `explain`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_random_state

from pnn_fast.columns import CodedRows
from pnn_fast.estimators.auto.network import Network, PackedNetwork
from pnn_fast.estimators.auto.training import by_appearance, shuffle
from pnn_fast.estimators.folds import twin_groups
from pnn_fast.estimators.frame_encoder import query_codes
from pnn_fast.estimators.kept_cases import KeptCases
from pnn_fast.estimators.kernel.model import PatternModel, group_codes
from pnn_fast.estimators.shapley import Explained, NotExplained, background_of
from pnn_fast.functions.checks import Codes, Floats, as_count
from pnn_fast.functions.memory import blocks
from pnn_fast.functions.threads import thread_count

_BLOCK_CELLS = 1 << 23
"""Scoring takes many rows at once, so that each cell of a large model gets several."""
_LEAST_WEIGHT = 1e-12


class Shuffled(NamedTuple):
    """What a fit needs of its cases, beyond what the estimator keeps."""

    weights: Floats
    groups: Codes
    grouped: bool
    seed: int


class AutoModel(Explained, PatternModel[list[PackedNetwork]]):
    """The base of the two estimators. Its cases are the one copy of the training rows."""

    networks_: tuple[Network, ...]

    def __init__(
        self, *, n_threads: int | None = None, random_state: int | np.random.RandomState | None = 0
    ) -> None:
        self.n_threads = n_threads
        self.random_state = random_state

    def explain(self, X: Any, k: int = 5) -> tuple[Codes, Floats]:
        """The training rows that are most like each row, in the columns that matter to the model.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        k : int, default=5
            How many to name; a model with fewer rows names them all.

        Returns
        -------
        indices : ndarray of shape (n_samples, k)
            Positions in the training data, most similar first. With several targets, they are
            those that are most similar for the first.
        shares : ndarray of shape (n_samples, k)
            Each one's share of the similarity to all the training rows.
        """
        k = as_count(k, "k")
        coded = self._coded(X)
        if self.background_ is None:
            raise NotExplained("This model was saved without its rows' positions. Train it again.")
        found, shares = self._networks()[0].most_similar(coded, k, thread_count(self.n_threads))
        return self.case_positions_[found], shares

    @property
    def patterns_(self) -> Floats:
        return self._networks()[0].patterns

    def kept_cases(self) -> KeptCases | None:
        """The training rows as they were coded, with their positions and targets."""
        if not len(self.cases_):
            return None
        order = self.case_positions_.argsort()
        return KeptCases(self.case_positions_[order], self.cases_[order], self.case_targets_[order])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _keep_cases(
        self,
        coded: CodedRows,
        y: NDArray[Any],
        ties: NDArray[Any],
        weights: Floats,
        groups: ArrayLike | None,
    ) -> Shuffled:
        """Keep the rows that have weight, shuffled. `ties` stands for `y` in ordering copies."""
        rng, given = check_random_state(self.random_state), group_codes(groups, len(coded))
        used = np.flatnonzero(weights > 0)
        rows = coded.values if len(used) == len(coded) else coded.values[used]
        self.case_positions_ = used = used[shuffle(rows, coded.specs, ties[used], rng)]
        self.cases_, self.case_targets_ = coded.values[used], y[used]
        self.background_ = background_of(self.cases_)
        self._packed = None
        units = twin_groups(self.cases_) if given is None else given[used]
        weights = (weights[used] / weights.max()).clip(_LEAST_WEIGHT)
        seed = rng.randint(2**31 - 1)
        return Shuffled(weights / weights.mean(), by_appearance(units), given is not None, seed)

    def _networks(self) -> list[PackedNetwork]:
        if self._packed is None:
            threads = thread_count(self.n_threads)
            self._packed = [PackedNetwork(each, self.cases_, threads) for each in self.networks_]
        return self._packed

    def _scored(
        self, coded: Floats, index: int = 0
    ) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """For blocks of rows: which they are, and one network's positions, scores and likeness."""
        network, threads = self._networks()[index], thread_count(self.n_threads)
        width = network.patterns.shape[1] + 4 * len(self.networks_[index].offset)
        for block in blocks(len(coded), width, at_least=64, cells=_BLOCK_CELLS):
            positions = network.positions(coded[block], threads)
            yield block, positions, *network.scores(positions, threads)

    def _coded(self, X: Any) -> Floats:
        return query_codes(self, X)
