"""Training rows with their targets, weights and groups, as the kernel estimators pass them on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.memory import check_fits


@dataclass(frozen=True)
class Cases:
    """Rows to use as patterns or as queries. A regression has one class, and `values`."""

    rows: Floats
    """(n, d), with NaN for gaps."""
    weights: Floats
    classes: Codes
    n_classes: int
    values: Floats | None = None
    groups: Codes | None = None
    folds: Codes | None = None
    fill: Floats | float = 0.0
    """What stands in for a gap in each column, when a row serves as a pattern."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Any) -> Self:
        return self._mapped(lambda name: getattr(self, name)[chosen])

    def __add__(self, more: Self) -> Self:
        return self._mapped(lambda name: np.concatenate([getattr(self, name), getattr(more, name)]))

    def _mapped(self, new: Callable[[str], Any]) -> Self:
        """With `new(name)` for each field that has an entry per row."""
        names = ("rows", "weights", "classes", "values", "groups", "folds")
        present = (name for name in names if getattr(self, name) is not None)
        return replace(self, **{name: new(name) for name in present})

    def inside(self, fold: int) -> Self:
        return self[self.folds == fold]

    def outside(self, fold: int) -> Self:
        return self[self.folds != fold]

    def class_weights(self) -> Floats:
        return np.bincount(self.classes, self.weights, self.n_classes).astype(np.float64)

    def check_classes_fit(self, copies: int) -> None:
        """Refuse so many classes that `copies` arrays of rows by classes would not fit."""
        check_fits(
            8 * copies * len(self) * self.n_classes,
            f"Scoring {len(self):,} training rows in {self.n_classes:,} classes",
            "pass fewer classes or, if y is a quantity, use AutoRegressor",
        )

    def weighed_by(self, factors: Floats) -> Self:
        """With the class factors folded into the weights, any priors become the empirical ones."""
        weights = self.weights / self.weights.max() * (factors / factors.max())[self.classes]
        return replace(self, weights=weights)

    def filled(self) -> Self:
        gaps = np.isnan(self.rows)
        if not gaps.any():
            return self
        return replace(self, rows=np.where(gaps, np.asarray(self.fill, self.rows.dtype), self.rows))

    def packed(self, widths: Floats, kernel: str, skip: bool = True) -> PatternSet:
        """The engine's form of these rows, which must have been `filled`."""
        return PatternSet(
            self.rows,
            widths,
            kernel,
            classes=self.classes,
            n_classes=self.n_classes,
            weights=self.weights,
            values=self.values,
            groups=self.groups,
            skip=skip,
        )

    def members(self) -> list[Codes]:
        """The positions of each class's rows."""
        ends = np.cumsum(np.bincount(self.classes, minlength=self.n_classes))
        return np.split(np.argsort(self.classes, kind="stable"), ends[:-1])

    def head(self, size: int) -> Self:
        """About `size` rows, the first of each class, reweighted to stand for all of it."""
        if len(self) <= size:
            return self
        members = self.members()
        quotas = class_quotas(np.array([len(rows) for rows in members]), size)
        kept = self[np.concatenate([rows[:n] for rows, n in zip(members, quotas, strict=True)])]
        growth = self.class_weights()[kept.classes] / kept.class_weights()[kept.classes]
        return replace(kept, weights=kept.weights * growth)


def class_quotas(counts: Codes, total: int) -> Codes:
    """Share out `total` places: one for each class, then by the square root of its count.

    The root favours rare classes, and no class gets more places than it has rows.
    """
    quotas = np.minimum(counts, 1)
    left = total - quotas.sum()
    # The smallest classes go first, so that places they cannot use pass to the others.
    ascending = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    roots = np.sqrt(counts[ascending])
    for k, share in zip(ascending, roots / np.cumsum(roots[::-1])[::-1], strict=True):
        extra = np.clip(round(left * share), 0, counts[k] - 1)
        quotas[k] += extra
        left -= extra
    return quotas
