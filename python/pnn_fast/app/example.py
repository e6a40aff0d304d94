"""The bundled example: scikit-learn's copy of the Wisconsin breast-cancer table."""

from functools import cache

from sklearn.datasets import load_breast_cancer

from pnn_fast.workflow import Upload

CREDIT = (
    "The example is the Wisconsin Diagnostic Breast Cancer table of W. H. Wolberg, W. N. Street "
    "and O. L. Mangasarian: measurements of cell nuclei in fine-needle aspirates."
)
_NEW_EVERY = 30


@cache
def files() -> tuple[Upload, Upload]:
    """The past cases, and a few that are kept back to be scored as new ones."""
    data = load_breast_cancer(as_frame=True)
    cases = data.data.assign(diagnosis=data.target_names[data.target])
    cases.insert(0, "sample id", [f"S{row + 1:03}" for row in cases.index])
    new = cases[::_NEW_EVERY].drop(columns="diagnosis")
    return (
        Upload("breast-cancer.csv", cases.drop(new.index).to_csv(index=False).encode()),
        Upload("new-cases.csv", new.to_csv(index=False).encode()),
    )
