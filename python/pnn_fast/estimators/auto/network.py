"""A fitted model of one target, and its way from coded rows to scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.estimators.auto.curves import Curves
from pnn_fast.estimators.auto.experts import Experts, PackedExperts
from pnn_fast.estimators.auto.trend import Trend
from pnn_fast.functions.checks import Codes, Floats


@dataclass(frozen=True)
class Network:
    """The scores are `offset + unit * (share * the members' sum + trend)`."""

    curves: Curves
    rows: Codes | None
    """Which of the estimator's cases it was trained on, or None for all."""
    members: tuple[Experts, ...]
    share: float
    trend: Trend | None
    """In the first member's warped features."""
    offset: Floats
    unit: Floats | float
    neighbourhood: Floats
    """(d,): in those features too, the widths of the kernel that finds similar rows."""
    n_fillers: int
    """A query's gap is filled from the similar ones among this many training rows."""


class PackedNetwork:
    """A network in the core's form: a cache, which no pickle or model file holds."""

    def __init__(self, network: Network, cases: Floats, threads: int) -> None:
        self._network = network
        cases = cases if network.rows is None else cases[network.rows]
        self.patterns = network.curves.training_positions(cases, threads)
        self._curves = network.curves.for_queries()
        self._members = [PackedExperts(member, self.patterns) for member in network.members]
        self._kernel = network.members[0].geometry.kernel()
        self._trend = network.trend and network.trend.packed(self.patterns.shape[1])

    def positions(self, coded: Floats, threads: int) -> Floats:
        """(m, d). A gap that training did not have takes the mean of rows that are otherwise near.

        Signed votes cannot leave a column out, and a median would make an odd case look usual.
        """
        positions = self._curves.apply(coded, threads)
        if np.isnan(positions.min()):
            incomplete = np.flatnonzero(np.isnan(positions).any(axis=1))
            rows = positions[incomplete]
            means = self._fillers.value_means(self._kernel.warped(rows), threads)
            positions[incomplete] = np.where(np.isnan(rows), means, rows)
        return positions

    def completions(self, coded: Floats, k: int, threads: int) -> tuple[Codes, list[Floats]]:
        """The rows with such a gap, and their positions as each of `k` near rows would fill it."""
        gappy = np.flatnonzero(np.isnan(coded).any(axis=1))
        positions = self._curves.apply(coded[gappy], threads)
        incomplete = np.isnan(positions).any(axis=1)
        if not len(rows := positions[incomplete]):
            return gappy[incomplete], []
        donors, _ = self._fillers.heaviest(self._kernel.warped(rows), k, np.ones(1), threads)
        return gappy[incomplete], [
            np.where(np.isnan(rows), self.patterns[d], rows) for d in donors.T
        ]

    def scores(self, positions: Floats, threads: int) -> tuple[Floats, Floats]:
        """(m, K), and each row's greatest kernel value among the first member's patterns."""
        network = self._network
        outputs = [member.score(positions, threads) for member in self._members]
        scores = sum((output[:, :-1] for output in outputs[1:]), outputs[0][:, :-1])
        scores = network.unit * network.share * scores
        if self._trend:
            scores += network.unit * self._trend.evaluate(self._kernel.warped(positions), threads)
        scores += network.offset
        return scores, outputs[0][:, -1]

    def most_similar(self, coded: Floats, k: int, threads: int) -> tuple[Codes, Floats]:
        """(m, k) twice: the estimator's cases, and their shares of the similarity."""
        queries = self._kernel.warped(self._curves.apply(coded, threads))
        found, shares = self._everyone.heaviest(
            queries, min(k, len(self.patterns)), np.ones(1), threads
        )
        return found if self._network.rows is None else self._network.rows[found], shares

    @cached_property
    def _fillers(self) -> PatternSet:
        some, widths = self.patterns[: self._network.n_fillers], self._network.neighbourhood
        return PatternSet(self._kernel.warped(some), widths, "laplacian", values=some)

    @cached_property
    def _everyone(self) -> PatternSet:
        return PatternSet(
            self._kernel.warped(self.patterns), self._network.neighbourhood, "laplacian"
        )
