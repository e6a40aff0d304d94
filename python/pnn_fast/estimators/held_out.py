"""The one loop over folds: answers for training rows, each from a fit that did not see it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pnn_fast.estimators.folds import Fold
from pnn_fast.functions.checks import Codes


class HeldOut(NamedTuple):
    """The positions of the tested rows, fold after fold, and an answer for each."""

    rows: Codes
    answers: NDArray[Any]
    folds: Sequence[Fold]

    def in_order(self) -> NDArray[Any]:
        """The answers in the order of the table's rows."""
        return self.answers[np.argsort(self.rows)]


def folds_to_fit(
    splits: Iterable[tuple[Codes, Codes]], classes: Codes | None = None, enough: int | None = None
) -> list[Fold]:
    """The folds that are worth a fit: the first few, if they hold out `enough` rows.

    Given each row's class, a row stays in training if its class would otherwise be missing
    there. So every fit knows every class, and no row is tested that could only be wrong.
    """
    folds, n_held = [], 0
    for train, test in splits:
        if classes is not None:
            known = np.isin(classes[test], classes[train])
            train, test = np.union1d(train, test[~known]), test[known]
        if len(test):
            folds.append(Fold(train, test))
            n_held += len(test)
        if enough is not None and n_held >= enough:
            break
    return folds


def held_out(answer: Callable[[Codes, Codes], NDArray[Any]], folds: Sequence[Fold]) -> HeldOut:
    """Gather `answer(train, test)`, which has an entry for each row of `test`, over the folds."""
    answers = [answer(train, test) for train, test in folds]
    return HeldOut(tested(folds), np.concatenate(answers) if folds else np.empty(0), folds)


def tested(folds: Sequence[Fold]) -> Codes:
    """The positions of the rows that `folds` test, fold after fold."""
    return np.concatenate([np.empty(0, np.intp), *(fold.test for fold in folds)])
