"""What to compare or train."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pnn_fast.columns.spelling import match_spellings
from pnn_fast.schemes import SCHEMES, find_scheme, make_scheme
from pnn_fast.wording import quoted, suggestion
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.metrics import CLASS_METRICS, NUMBER_METRICS, TWO_CLASS_METRICS
from pnn_fast.workflow.reading import Table

SHORT_LISTS = {
    "classification": ("auto", "extended-pnn-ito-svm", "pnn", "logit", "forest"),
    "regression": ("auto-regression", "grnn", "ito-sgtm", "ridge", "forest-regression"),
}
"""What `compare` tries by default. `train` takes the first."""

_NETWORKS = ("backprop", "network-search", "stepwise")
"""Slow, and from papers with other protocols: `--published` runs them only if asked to."""


@dataclass(frozen=True)
class Plan:
    """The choices of `compare` and `train`. Each is the command-line option of that name.

    Attributes
    ----------
    schemes : tuple of str
        Names from `list_schemes`, or `("all",)`. By default, a short list for the task.
    params : mapping
        `--set`: parameters for `make_scheme`, which every chosen scheme must have.
    published : bool
        The papers' settings, and one 80/20 split in place of cross-validation.
    metric : str, optional
        What "best" means: by default "auc" or "r2". With "balanced_accuracy" or "f1", each scheme
        gets cut-offs that suit it.
    positive : str, optional
        The class whose sensitivity, precision, recall and F1 are shown.
    min_recall : float, optional
        The share of `positive` rows that must be stopped, by "fail" or "review".
    pass_class, max_escape : str and float, optional
        The one good class, and the share of other rows that may pass.
    folds, seed : int
        The number of folds, and the seed that deals the rows into them.
    """

    schemes: tuple[str, ...] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    published: bool = False
    metric: str | None = None
    positive: str | None = None
    min_recall: float | None = None
    pass_class: str | None = None
    max_escape: float | None = None
    folds: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        if self.min_recall is not None and self.positive is None:
            raise UserError("--min-recall needs --positive, the class that must be found.")
        if (self.pass_class is None) != (self.max_escape is None):
            raise UserError("--pass-class and --max-escape go together: give both.")
        if self.min_recall is not None and self.max_escape is not None:
            raise UserError("Give --min-recall or --max-escape, not both.")
        for option, share in (("--min-recall", self.min_recall), ("--max-escape", self.max_escape)):
            if share is not None and not 0 <= share <= 1:
                raise UserError(f"{option} is a share from 0 to 1 (5% is 0.05), got {share:g}.")
        if self.folds < 2:
            raise UserError(f"--folds must be 2 or more, got {self.folds}.")
        if not 0 <= self.seed < 2**32:
            raise UserError(f"--seed must be from 0 to {2**32 - 1}, got {self.seed}.")

    @property
    def escape_limit(self) -> float | None:
        """The share of bad rows that may pass, whichever way it was asked for."""
        return self.max_escape if self.min_recall is None else 1 - self.min_recall

    def check(self, table: Table) -> None:
        """Refuse a metric or a class that this table does not have, before any work."""
        self.metric_name(table)
        self.positive_class(table)
        self.good_classes(table)

    def scheme_names(self, table: Table) -> list[str]:
        """The schemes to try on this table, each checked against the task and the parameters."""
        names = [
            name for name in dict.fromkeys(self.schemes) if name not in ("baseline", "boosting")
        ]
        if "boosting" in self.schemes and not names:
            raise UserError("boosting is only a yardstick: it is shown, but cannot be chosen.")
        if "all" in names or not names:
            names = self._listed(table.task, everything=bool(names))
        for name in names:
            try:
                make_scheme(name, published=self.published, **self.params)
            except ValueError as error:
                raise UserError(str(error)) from error
            if (task := find_scheme(name).task) != table.task:
                raise UserError(
                    f'The scheme {name} is for {task}, but "{table.target}" was read as a target '
                    f"for {table.task}. Choose another scheme, or give --task {task}."
                )
        return names

    def metric_name(self, table: Table) -> str:
        known: tuple[str, ...] = CLASS_METRICS if table.classes else NUMBER_METRICS
        if self.metric is None:
            return known[0]
        known += TWO_CLASS_METRICS if len(table.classes) == 2 else ()
        if (name := self.metric.lower().replace("-", "_")) not in known:
            hint = suggestion(name, known, len(known))
            raise UserError(f"There is no metric {quoted(self.metric)} for this target. {hint}")
        return name

    def positive_class(self, table: Table) -> int | None:
        return None if self.positive is None else _class_position(table, self.positive)

    def good_classes(self, table: Table) -> tuple[int, ...] | None:
        """The positions of the classes that may pass, if decisions were asked for."""
        if self.pass_class is not None:
            return (_class_position(table, self.pass_class),)
        if self.min_recall is None:
            return None
        bad = self.positive_class(table)
        return tuple(position for position in range(len(table.classes)) if position != bad)

    def _listed(self, task: str, *, everything: bool) -> list[str]:
        if self.published and task == "regression":
            raise UserError("--published is for classes: the papers have no numeric target.")
        if not (everything or self.published):
            return list(SHORT_LISTS[task])
        return [
            name
            for name, scheme in SCHEMES.items()
            if scheme.task == task
            and not scheme.menus
            and (scheme.has_published or not self.published)
            and (everything or name not in _NETWORKS)
        ]


def class_position(label: str, classes: Sequence[Any], target: str) -> int:
    """Where, among the classes, is the one that a user means by `label`."""
    if not (names := list(map(str, classes))):
        raise UserError(
            f"{quoted(target)} was read as a numeric target, so it has no class {quoted(label)}. "
            "If its values are classes, give --task classification."
        )
    (position,) = match_spellings([label], names)
    if position < 0:
        raise UserError(f"There is no class {quoted(label)}. {suggestion(label, names)}")
    return int(position)


def _class_position(table: Table, label: str) -> int:
    return class_position(label, list(table.classes), table.target)
