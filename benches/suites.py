"""The tables that accuracy is measured on, and how each is split."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from benches import tables

Split = tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]

# fmt: off
SMALL_SUITE = [
    "fertility", "heart_cleveland", "breast_wisconsin", "parkinsons", "new_thyroid", "dermatology",
    "ilpd", "vertebral", "mammographic", "haberman", "hepatitis", "cardiotocography", "glass",
    "steel_plates", "sonar", "ionosphere", "vehicle", "segment", "ecoli", "yeast",
    "wine_quality_red", "banknote", "seeds", "dry_bean",
]
MIXED_SUITE = [
    "breast_ljubljana", "primary_tumor", "early_diabetes", "horse_colic", "annealing",
    "cylinder_bands", "soybean", "house_votes", "adult", "penguins",
]
HARD_SUITE = [
    "spambase", "sick", "splice", "chess", "waveform", "arrhythmia", "eucalyptus", "hall_of_fame",
    "car_origin", "audiology", "biomed", "optdigits",
]
REGRESSION_SUITE = [
    "reg_concrete", "reg_airfoil", "reg_energy", "reg_yacht", "reg_abalone", "reg_mpg",
    "reg_auto_price", "reg_bodyfat", "reg_cpu", "reg_servo", "reg_triazines", "reg_no2",
    "reg_socmob", "reg_space_ga", "reg_sensory", "reg_stock", "reg_california", "reg_cpu_activity",
    "reg_pol", "reg_elevators", "reg_house8", "reg_puma32", "reg_kin8nm",
]
LARGE_CLASSES = [
    "letter", "magic", "dry_bean", "satimage", "spambase", "sick", "wine_quality_white",
]
LARGE_NUMBERS = [
    "reg_power", "reg_protein", "reg_kin8nm", "reg_california", "reg_cpu_activity", "reg_pol",
    "reg_elevators", "reg_house8", "reg_puma32",
]
# fmt: on
STEELS = ["yield", "tensile", "elongation"]


def table_named(name: str) -> pd.DataFrame:
    """A real or a generated table, or the steels with one of their three targets."""
    if name in STEELS:
        steels = tables.read("steels")
        return steels.drop(columns=STEELS).assign(target=steels[name]).dropna(subset="target")
    generated = {"thresholds": threshold_table, "category_pairs": category_table}
    return generated[name](np.random.default_rng(0)) if name in generated else tables.read(name)


def small_folds(table: pd.DataFrame, regression: bool = False) -> Iterator[Split]:
    """Five folds of at most 1,200 rows. Classes are stratified, and have at least 5 rows."""
    table = _shuffled(table)[:1200]
    if not regression:
        table = table[table.groupby("target")["target"].transform("size") >= 5]
    X, y = _inputs_and_target(table, regression)
    splitter = (KFold if regression else StratifiedKFold)(5, shuffle=True, random_state=0)
    for train, test in splitter.split(X, y):
        yield X.iloc[train], y[train], X.iloc[test], y[test]


def large_split(table: pd.DataFrame, regression: bool) -> Split:
    """A quarter of the rows is held out, or 20,000 if that is less."""
    (X, y), held = _inputs_and_target(_shuffled(table), regression), min(len(table) // 4, 20_000)
    return X.iloc[held:], y[held:], X.iloc[:held], y[:held]


def threshold_table(rng: np.random.Generator, rows: int = 100_000) -> pd.DataFrame:
    """The class follows a random tree of exact thresholds, six deep, on 8 of 20 columns."""
    X, node = rng.normal(size=(rows, 20)), np.ones(rows, int)
    columns, cuts = rng.integers(0, 8, 64), rng.normal(0, 0.6, 64)
    for _ in range(6):
        node = 2 * node + (X[np.arange(rows), columns[node]] > cuts[node])
    return pd.DataFrame(X).add_prefix("x").assign(target=rng.integers(0, 3, 128)[node])


def category_table(rng: np.random.Generator, rows: int = 100_000) -> pd.DataFrame:
    """The class follows effects of pairs of categories, among eight columns of 8 levels."""
    codes = rng.integers(0, 8, (rows, 8))
    score = sum(rng.normal(size=(8, 8))[codes[:, a], codes[:, a + 1]] for a in range(5))
    table = pd.DataFrame(codes).map("level {}".format).add_prefix("c")
    return table.assign(target=score + 0.3 * rng.normal(size=rows) > 0)


def _shuffled(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[np.random.default_rng(0).permutation(len(table))]


def _inputs_and_target(table: pd.DataFrame, regression: bool) -> tuple[pd.DataFrame, np.ndarray]:
    y = table["target"]
    return table.drop(columns="target"), y.to_numpy(float) if regression else pd.factorize(
        y, sort=True
    )[0]
