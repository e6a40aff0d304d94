"""A fitted `ColumnTransformer`, as its steps and the columns of each."""

from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import validate_data

from pnn_fast.functions.checks import densified
from pnn_fast.model_file.stand_ins.preparation import StoredTransformer

PASSTHROUGH = "passthrough"


class StoredColumnTransformer(StoredTransformer):
    """`transformers_` has a name, a step and the positions of its columns, for each part.

    `widths_` has the number of each part's outputs, and `weights_` their factor or None.
    """

    _container: str | None = None

    @classmethod
    def of(cls, original: Any) -> Self:
        stored = cls._named_as(original, "sparse_output_")
        stored.transformers_, stored.widths_, stored.weights_ = [], [], []
        names = list(getattr(original, "feature_names_in_", []))
        for name, step, columns in original.transformers_:
            outputs = original.output_indices_[name]
            if outputs.stop > outputs.start:
                unchanged = type(step) is FunctionTransformer and step.func is None
                positions = np.arange(original.n_features_in_)[_by_position(columns, names)]
                stored.transformers_.append((name, PASSTHROUGH if unchanged else step, positions))
                stored.widths_.append(outputs.stop - outputs.start)
                stored.weights_.append((original.transformer_weights or {}).get(name))
        return stored

    @property
    def named_transformers_(self) -> dict[str, Any]:
        return {name: step for name, step, _ in self.transformers_}

    def transform(self, X: Any) -> Any:
        table, parts = self._table(X), []
        for (_, step, positions), weight in zip(self.transformers_, self.weights_, strict=True):
            part = self._columns(table, positions)
            part = part if step == PASSTHROUGH else step.transform(part)
            parts.append(part if weight is None else part * weight)
        if self.sparse_output_:
            numbers = (part if sparse.issparse(part) else np.asarray(part, float) for part in parts)
            return sparse.hstack(list(map(sparse.csr_matrix, numbers)), format="csr")
        container = self._container or get_config()["transform_output"]
        if all(container_of(part) == container != "default" for part in parts):
            return _side_by_side(parts, self.get_feature_names_out().tolist())
        return np.hstack([np.asarray(densified(part)) for part in parts])

    def set_output(self, *, transform: str | None = None) -> Self:
        self._container = transform or self._container
        for step in self.named_transformers_.values():
            if step != PASSTHROUGH:
                step.set_output(transform=transform)
        return super().set_output(transform=transform)

    def _table(self, X: Any) -> Any:
        table = nw.from_native(X, eager_only=True, pass_through=True)
        if not (isinstance(table, nw.DataFrame) and hasattr(self, "feature_names_in_")):
            validate_data(self, X, reset=False, skip_check_array=True)
        if isinstance(table, nw.DataFrame):
            return table
        return X.tocsr() if sparse.issparse(X) else np.asarray(X, getattr(X, "dtype", object))

    def _columns(self, table: Any, positions: Any) -> Any:
        if not isinstance(table, nw.DataFrame):
            return table[:, positions]
        if not hasattr(self, "feature_names_in_"):
            return table[:, positions.tolist()].to_native()
        names = self.feature_names_in_[positions].tolist()
        if missing := sorted(set(names) - set(table.columns)):
            raise ValueError(f"X lacks the columns {missing}.")
        return table.select(nw.col(names)).to_native()


def container_of(output: Any) -> str:
    """What `set_output` calls the type of this output."""
    library = type(output).__module__.partition(".")[0]
    return library if library in ("pandas", "polars") else "default"


def _by_position(columns: Any, names: list[str]) -> Any:
    """A selection by names or by positions, as one by positions."""
    if not isinstance(columns, slice):
        chosen = np.atleast_1d(np.asarray(columns, object)).tolist()
        return [names.index(each) if isinstance(each, str) else each for each in chosen]
    start, stop = columns.start, columns.stop
    if not isinstance(start, str) and not isinstance(stop, str):
        return columns
    # A slice of names includes its end.
    return slice(start and names.index(start), stop and names.index(stop) + 1)


def _side_by_side(parts: list[Any], names: list[str]) -> Any:
    unused = iter(names)
    frames = [nw.from_native(part, eager_only=True) for part in parts]
    named = [frame.rename(dict(zip(frame.columns, unused, strict=False))) for frame in frames]
    return nw.concat(named, how="horizontal").to_native()
