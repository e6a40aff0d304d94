import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

from pnn_fast import ItoFeatures, load_model, save_model


@pytest.mark.filterwarnings("ignore:Can't check dok sparse matrix")
@parametrize_with_checks([ItoFeatures()])
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("degree", [1, 3, (0, 0), (2, 3), (3, 3), (5, 6)])
@pytest.mark.parametrize("interaction_only", [False, True])
@pytest.mark.parametrize("order", "CF")
def test_it_is_a_drop_in_for_polynomial_features(rng, degree, interaction_only, order):
    X = rng.normal(size=(9, 4))
    options = {"interaction_only": interaction_only, "order": order}
    options["include_bias"] = order == "C" or degree in [(0, 0), (5, 6)]
    found = ItoFeatures(degree, **options).fit_transform(X)
    assert_array_equal(found, PolynomialFeatures(degree, **options).fit_transform(X))
    assert found.flags[order]


def test_frames_keep_their_names_and_sparse_input_stays_sparse(rng):
    frame = pd.DataFrame(rng.normal(size=(5, 2)), columns=["a", "b"], index=list("vwxyz"))
    ours, theirs = (
        kind().set_output(transform="pandas") for kind in (ItoFeatures, PolynomialFeatures)
    )
    assert_frame_equal(ours.fit_transform(frame), theirs.fit_transform(frame))
    assert sparse.issparse(ItoFeatures().fit_transform(sparse.csr_array(frame.to_numpy())))


def test_a_loaded_one_still_names_its_terms(tmp_path):
    save_model(ItoFeatures().fit([[1.0, 2.0]]), tmp_path / "ito.pnn")
    loaded = load_model(tmp_path / "ito.pnn")
    assert loaded.get_feature_names_out().tolist() == ["1", "x0", "x1", "x0^2", "x0 x1", "x1^2"]
    assert loaded.transform(sparse.csr_array([[1.0, 2.0]])).sum() == 11
