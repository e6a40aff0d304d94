"""What the user wants of the outcomes, and the words in which options say it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pnn_fast.columns import Notation
from pnn_fast.columns.spelling import match_spellings
from pnn_fast.wording import quoted, suggestion
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.numbers import with_decimal_point
from pnn_fast.workflow.reading.text import find_column

_AT_LEAST, _AT_MOST = (">=", ">", "=>", "≥"), ("<=", "<", "=<", "≤")


@dataclass(frozen=True)
class Specification:
    """Bounds on each numeric target, or the one class that is wanted.

    Attributes
    ----------
    low, high : tuple of float
        One for each target; infinite where nothing is asked.
    label : int or None
        The position of the wanted class.
    aim : int or None
        The position of the target to push, and `direction` is 1 for up and -1 for down.
    """

    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    label: int | None = None
    aim: int | None = None
    direction: int = 1

    @classmethod
    def of_numbers(
        cls,
        wants: Iterable[str],
        targets: Sequence[str],
        maximise: str | None,
        minimise: str | None,
    ) -> Self:
        low, high = [-np.inf] * len(targets), [np.inf] * len(targets)
        for want in wants:
            index, sign, text = _parts(want, targets, (*_AT_LEAST, *_AT_MOST), ">=10")
            if sign in _AT_LEAST:
                low[index] = max(low[index], number(text, quoted(want)))
            else:
                high[index] = min(high[index], number(text, quoted(want)))
            if low[index] >= high[index]:
                raise UserError(
                    f"{quoted(targets[index])} cannot be at least {low[index]:g} and at most "
                    f"{high[index]:g}. Leave some room between the two."
                )
        if maximise is not None and minimise is not None:
            raise UserError("Maximise one outcome or minimise one, and set limits on the others.")
        pushed = minimise if maximise is None else maximise
        aim = None if pushed is None else targets.index(find_column(pushed, targets, "outcome"))
        asked = cls(tuple(low), tuple(high), None, aim, 1 if minimise is None else -1)
        if aim is None and not asked.bounded:
            example = quoted(f"{targets[0]}>=10")
            raise UserError(
                f"Say what you want, such as {example}, or name an outcome to maximise."
            )
        return asked

    @classmethod
    def of_classes(cls, wants: Iterable[str], target: str, labels: Sequence[str]) -> Self:
        texts = [_parts(want, [target], ("=",), f"={labels[0]}")[2] for want in wants]
        wanted = {_label(text, labels) for text in texts}
        if len(wanted) != 1:
            raise UserError(f"Ask for one class, such as {quoted(f'{target}={labels[0]}')}.")
        return cls(label=wanted.pop())

    @property
    def bounded(self) -> list[int]:
        """The positions of the targets that have a bound."""
        return np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)).tolist()

    def beating(self, best: float) -> Self:
        """The same with its aim as one more bound."""
        assert self.aim is not None
        low, high = list(self.low), list(self.high)
        if self.direction > 0:
            low[self.aim] = max(low[self.aim], best)
        else:
            high[self.aim] = min(high[self.aim], best)
        return replace(self, low=tuple(low), high=tuple(high))


def number(text: str, source: str) -> float:
    """A number as it was typed, with a decimal point or comma, in the place `source`."""
    value = Notation().number(with_decimal_point(text.strip()))
    if not np.isfinite(value):
        raise UserError(f"In {source}, {quoted(text.strip())} is not a number.")
    return value


def _label(text: str, labels: Sequence[str]) -> int:
    (index,) = match_spellings([text], labels)
    if index < 0:
        raise UserError(f"There is no class {quoted(text)}. {suggestion(text, labels)}")
    return index


def _parts(
    want: str, targets: Sequence[str], signs: Sequence[str], example: str
) -> tuple[int, str, str]:
    """The target, the sign and the rest. Names and labels may hold signs of their own."""
    splits = list(_splits(want, signs))
    for name, sign, rest in splits:
        if (index := match_spellings([name], targets)[0]) >= 0:
            return index, sign, rest
    if splits:
        name = splits[0][0]
        raise UserError(f"There is no outcome {quoted(name)}. {suggestion(name, targets)}")
    raise UserError(f"Cannot read {quoted(want)}. Write it like {quoted(targets[0] + example)}.")


def _splits(want: str, signs: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    for place in range(len(want)):
        if sign := max(
            (sign for sign in signs if want.startswith(sign, place)), key=len, default=""
        ):
            yield want[:place].strip(), sign, want[place + len(sign) :].strip()
