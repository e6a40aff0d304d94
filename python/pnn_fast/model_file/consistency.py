"""Checks on the indices and counts of a loaded step, made before it is asked anything.

The probes find whatever makes a model fail or answer wrongly. These find what they could miss, in
a branch that no probe row takes, and what would make them run for ever or take all the memory.
"""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from pnn_fast.columns.notation import Form
from pnn_fast.columns.spec import ColumnSpec, Kind, Reading
from pnn_fast.estimators.auto.base import AutoModel
from pnn_fast.estimators.frame_encoder import FrameEncoder
from pnn_fast.estimators.ito_features import ItoFeatures
from pnn_fast.estimators.ito_svc import MAX_DEGREE, ItoSVC
from pnn_fast.estimators.kernel.model import KernelModel
from pnn_fast.estimators.tails import Tails
from pnn_fast.functions.ito import count_terms
from pnn_fast.model_file.errors import require
from pnn_fast.model_file.stand_ins.forest import LEAF, StoredForest
from pnn_fast.model_file.stand_ins.preparation import StoredEncoder, StoredOneHotEncoder
from pnn_fast.model_file.stand_ins.svc import SVC_KERNELS, StoredSVC

MAX_TERMS = 10_000_000


def check_state(step: Any) -> None:
    def expect(condition: object, attribute: str) -> None:
        require(condition, f"{attribute} of its {type(step).__name__} is out of range")

    if hasattr(step, "feature_names_in_"):
        names = step.feature_names_in_
        fits = names.shape == (step.n_features_in_,) and all(type(name) is str for name in names)
        expect(fits, "feature_names_in_")
    if isinstance(step, StoredEncoder):
        sizes = [len(categories) + 1 for categories in step.categories_]
        expect(list(map(len, step.tables_)) == sizes, "tables_")
    match step:
        case KernelModel():
            n_patterns = len(step.patterns_)
            expect(step.n_classes_ == len(getattr(step, "classes_", [0])), "n_classes_")
            expect(_indexes(step.pattern_classes_, step.n_classes_), "pattern_classes_")
            n_rows = getattr(step, "n_samples_seen_", np.inf)
            expect(_indexes(step.pattern_rows_, n_rows), "pattern_rows_")
            expect(step.pattern_rows_.shape == (n_patterns,), "pattern_rows_")
        case Tails():
            expect(_indexes(step.starts, len(step.knots) + 1), "starts")
            expect(step.knots.ndim == 1 and step.images.shape == step.knots.shape, "images")
        case ItoSVC():
            expect(step.degree_ in range(1, MAX_DEGREE + 1), "degree_")
        case ItoFeatures():
            degree = int(np.max(step.degree))
            n_terms = count_terms(step.n_features_in_, degree, step.interaction_only)
            expect(n_terms <= MAX_TERMS, "degree")
        case AutoModel():
            n_cases = len(step.cases_)
            expect(step.cases_.shape == (n_cases, step.n_features_in_), "cases_")
            expect(step.case_positions_.shape == (n_cases,), "case_positions_")
            expect(len(step.case_targets_) == n_cases, "case_targets_")
            expect(getattr(step, "n_donors_", 0) ** 2 <= n_cases, "n_donors_")
            for network in step.networks_:
                expect(network.rows is None or _indexes(network.rows, n_cases), "networks_")
        case FrameEncoder():
            expect(len(step.specs_) == step.n_features_in_, "specs_")
        case ColumnSpec():
            expect(step.kind in get_args(Kind), "kind")
            expect(step.form in get_args(Form), "form")
            expect(step.reading in get_args(Reading), "reading")
        case StoredOneHotEncoder():
            expect(step.n_outputs_ <= sum(map(len, step.tables_)), "n_outputs_")
            expect(
                all(_indexes(table + 1, step.n_outputs_ + 1) for table in step.tables_), "tables_"
            )
            expect(np.dtype(step.dtype_).kind in "biuf", "dtype_")
        case StoredSVC():
            n_classes, n_vectors = len(step.classes_), len(step.support_vectors_)
            expect(step.kernel_ in SVC_KERNELS, "kernel_")
            expect(step.intercept_.shape == (n_classes * (n_classes - 1) // 2,), "intercept_")
            expect(step.n_support_.shape == (n_classes,), "n_support_")
            expect(_indexes(step.n_support_, n_vectors + 1), "n_support_")
            expect(step.dual_coef_.shape == (n_classes - 1, step.n_support_.sum()), "n_support_")
        case StoredForest():
            children, n_nodes = step.children_, len(step.values_)
            expect(children.shape == (n_nodes, 2), "children_")
            reached = np.sort(np.concatenate([step.roots_, children[children != LEAF]]))
            expect(np.array_equal(reached, np.arange(n_nodes)), "children_")
            later = children > np.arange(n_nodes)[:, None]
            expect((later | (children == LEAF)).all(), "children_")
            expect(_indexes(step.features_, step.n_features_in_), "features_")
            per_node = (step.features_, step.thresholds_, step.gaps_go_left_)
            expect({array.shape for array in per_node} == {(n_nodes,)}, "the number of nodes")


def _indexes(array: NDArray[Any], size: float) -> bool:
    return array.dtype.kind == "i" and bool(((array >= 0) & (array < size)).all())
