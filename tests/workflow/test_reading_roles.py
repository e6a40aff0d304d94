"""What each column and row is taken for, and that every guess is told and can be overridden."""

import json

import numpy as np
import pandas as pd
import pytest

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import ReadOptions, Upload, read_table
from pnn_fast.workflow.reading.choices import choose_role

N = 60
_rng = np.random.default_rng(0)
X = _rng.normal(size=N).round(3)
Y = ["Pass", "Fail"] * (N // 2)
DAYS = pd.date_range("2024-01-03", periods=N, freq="5D")
PATIENTS = np.repeat(_rng.permutation(100)[:12], 5)


def read(columns, schema=None, **options):
    data = pd.DataFrame(columns).to_csv(index=False).encode()
    return read_table(Upload("lab.csv", data), ReadOptions(**options), schema)


def labelled(labels, **options):
    return read({"x": np.resize(X, len(labels)), "y": labels}, **options)


def test_spaces_and_a_stray_case_make_no_new_class():
    table = labelled(["Pass ", "pass", " Fail", "Fail.", *Y])
    assert table.classes == {"Fail": 32, "Pass": 32}
    assert 'In "y", read "pass" as "Pass" in 1 row (--case keep).' in table.notes


def test_common_spellings_stop_until_the_option_decides():
    genotypes = ["AA", "Aa", "AA", "bb"] * 15
    with pytest.raises(UserError, match=r'"AA", "Aa"[\s\S]*--case keep'):
        labelled(genotypes)
    assert labelled(genotypes, case="keep").classes == {"AA": 30, "Aa": 15, "bb": 15}
    assert labelled(genotypes, case="merge").classes == {"AA": 45, "bb": 15}
    assert read({"gene": genotypes, "y": Y}).features["gene"].nunique() == 3


def test_na_is_a_class_among_words_and_a_gap_among_numbers():
    regions = ["NA", "EU", "None", "", "?"] * 4
    assert labelled(regions).classes == {"EU": 4, "NA": 4, "None": 4}
    assert labelled(regions, na=("NA",)).classes == {"EU": 4, "None": 4}
    assert labelled(["None", "1", "2"] * 4).classes == {"1": 4, "2": 4, "None": 4}
    table = labelled(["1", "10.0", "NA", "2"] * 2)
    assert table.classes == {1: 2, 2: 2, 10: 2}
    assert table.set_aside == {"no label": [4, 8]}
    assert table.rows.tolist() == [2, 3, 5, 6, 7, 9]


@pytest.mark.parametrize(
    ("labels", "n_classes"),
    [
        ([2, 4] * 30, 2),
        (list(range(1, 27)) * 6, 26),
        (["1", "2", "3", "U"] * 9, 4),
        (["007", "008"] * 9, 2),
        (X, 0),
        (_rng.integers(20, 80, N), 0),
    ],
)
def test_numbers_are_classes_only_if_they_look_like_codes(labels, n_classes):
    table = labelled(labels)
    assert len(table.classes) == n_classes
    assert table.task == ("classification" if n_classes else "regression")
    assert list(map(str, table.y)) == [
        str(label if n_classes else float(label)) for label in labels
    ]


def test_the_task_can_be_overridden():
    assert labelled([1, 2, 3] * 9, task="regression").y.dtype == float
    assert list(labelled([0.5, 1, 1.5] * 9, task="classification").classes) == ["0.5", "1", "1.5"]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.arange(N) + 1, "a row counter"),
        ("n", _rng.permutation(N), "a row counter"),
        ("n", np.delete(np.arange(N + 3), [4, 9, 30]), "a row counter"),
        ("PatientID", PATIENTS, "an ID"),
        ("Sample no.", _rng.permutation(900)[:N], "an ID"),
        ("tag", [f"K{i}x" for i in range(N)], "an ID"),
        ("tag", [str(10**19 + 10**12 * int(i)) for i in _rng.permutation(900)[:N]], "an ID"),
        ("blank", [""] * N, "empty"),
        ("Test date", 45_000 + 5 * np.arange(N), "dates"),
        *[
            ("when", DAYS.strftime(spelling), "dates")
            for spelling in (
                *("%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%Y%m%d", "%d-%b-%y", "%B %d, %Y"),
                *("%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%d:%m", "%b-%y"),
            )
        ],
    ],
)
def test_ids_counters_and_dates_are_left_out_with_a_note(name, values, reason):
    table = read({name: values, "x": X, "y": Y})
    assert list(table.features) == ["x"]
    assert table.ignored[name].startswith(reason)
    (note,) = (note for note in table.notes if note.startswith(f'Left out "{name}"'))
    assert "pass --feature " in note
    assert not any(len(cell := str(value)) > 2 and cell in note for value in values)
    assert name in read({name: values, "x": X, "y": Y}, feature=(name,)).features


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Reynolds number", _rng.integers(1000, 900_000, N)),
        ("temperature", 10 * np.arange(N)),
        ("ID", X + 20),
        ("patient age", _rng.integers(20, 80, N)),
        ("animal", ["cat", "dog"] * 30),
        ("age", ["10-19", "20-29", "30-39"] * 20),
        ("doors", ["2", "3", "4", "more"] * 15),
        ("titre", ["1:40", "1:80"] * 30),
        ("constant", [1] * N),
        ("price", _rng.integers(1_200_000, 9_000_000, N)),
        ("market_cap", _rng.integers(2e11, 9e12, N)),
        ("doping", [f"{each:.3e}" for each in _rng.uniform(1e15, 9e16, N)]),
        ("spend_to_date", _rng.uniform(12e3, 5e4, N).round(2)),
        ("Reynold's number", _rng.integers(500, 5000, N)),
        ("peak SNR", _rng.integers(5, 40, N)),
        ("NO", _rng.permutation(900)[:N]),
        ("ID (mm)", _rng.permutation(900)[:N]),
        ("pipe ID", _rng.choice([10, 15, 20, 25, 32, 40, 50, 65, 80], N)),
        ("temperature", np.arange(20, 20 + N)),
        ("time (s)", np.arange(N)),
        ("dilution", ["1:10", "1:20", "1:40"] * 20),
        ("NPK", ["10-10-10", "20-10-10"] * 30),
        ("firmware", [f"1.{1 + i % 4}.{10 + i % 5}" for i in range(N)]),
        ("race", [f"{2 + i % 3}:{i:02}:10" for i in range(N)]),
    ],
)
def test_measurements_that_resemble_ids_are_kept(name, values):
    assert list(read({name: values, "y": Y}).features) == [name]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d/%m/%Y", "%d-%b-%y", "%a, %B %d, %Y %I:%M %p"],
)
def test_a_date_that_is_asked_for_is_a_number_also_in_one_new_case(spelling):
    columns = {"made": DAYS.strftime(spelling), "x": X, "y": Y}
    table = read(columns, feature=("made",))
    assert table.features["made"].tolist() == [day.timestamp() for day in DAYS]
    first = read({name: cells[:1] for name, cells in columns.items()}, table.schema)
    assert first.features["made"].tolist() == [DAYS[0].timestamp()]


def test_dates_whose_order_nothing_shows_are_left_out_or_asked_about():
    columns = {"made": [f"{1 + i % 12:02}/{1 + i // 12:02}/2024" for i in range(N)], "x": X, "y": Y}
    assert read(columns).ignored == {"made": "dates"}
    with pytest.raises(UserError, match="the day or the month first"):
        read(columns, feature=("made",))


def test_dates_and_times_of_day_order_the_rows():
    hours = pd.date_range("2004-03-10", periods=N, freq="7h")[_rng.permutation(N)]
    day, clock = hours.strftime("%d-%m-%y"), hours.strftime("%H:%M:%S")
    table = read({"Day": day, "Time": clock, "x": X, "y": Y})
    assert table.times["Day"].tolist() == [hour.timestamp() for hour in hours]
    table = read({"x": X, "y": Y, "Week": X + 9}, time="week")
    assert (table.options.time, table.target, list(table.features)) == ("Week", "y", ["x"])
    np.testing.assert_allclose(table.times["Week"], X + 9)


def test_gap_words_depend_on_the_column_and_are_told():
    words = ["1.5", "None", "NA", "?", "lost", "2.5"]
    table = read({"x": words, "sign": ["+", "-", "?"] * 2, "y": Y[:6]}, na=("lost",))
    assert table.features.isna().sum().tolist() == [4, 2]
    assert 'Read "?", "NA", "None", "lost" as a gap (--na for more such words).' in table.notes


def test_each_role_can_be_overridden():
    columns = {"n": range(N), "y": Y, "code": [1, 2, 3] * 20, "a": X, "b": X, "c": ["007"] * N}
    table = read(columns, target="2", feature=("N",), categorical=("code",), drop=("a",), id=("c",))
    assert table.features.dtypes.astype(str).to_dict() == {
        "n": "float64",
        "code": "category",
        "b": "float64",
    }
    assert table.ids["c"].tolist() == ["007"] * N
    summary = json.loads(json.dumps(table.summary()))
    assert (summary["rows"], summary["target"], summary["ignored"]) == (N, "y", ["a", "c"])
    roles = [column["role"] for column in summary["columns"]]
    assert roles == ["feature", "target", "feature", "ignored", "feature", "id"]


def test_a_repeated_key_is_pointed_out_until_it_is_named():
    columns = {"x": X, "y": Y, "batch": PATIENTS}
    (key,) = read(columns, target="y").keys
    assert (key.column, key.n_groups) == ("batch", 12)
    assert key.codes.tolist() == np.repeat(range(12), 5).tolist()
    table = read(columns, group="batch")
    assert (table.target, list(table.features), table.keys) == ("y", ["x"], [])
    assert table.groups.tolist() == list(map(str, PATIENTS))


def test_numbers_that_may_be_sizes_or_ids_are_kept_and_pointed_out():
    stores = _rng.permutation(PATIENTS) + 100
    table = read({"store_id": stores, "ID (mm)": stores, "y": Y})
    assert list(table.features) == ["store_id", "ID (mm)"]
    assert [key.column for key in table.keys] == ["store_id"]


def test_a_key_inside_an_id_is_found_with_the_pattern_that_picks_it():
    columns = {"rec": [f"R1_S{p}_{i % 5}" for i, p in enumerate(PATIENTS)], "x": X, "y": Y}
    (key,) = read(columns).keys
    found = read(columns, group=key.column, group_pattern=key.pattern)
    assert found.groups.tolist() == [f"R1_S{patient}" for patient in PATIENTS]
    assert read(columns, group_pattern=r"S\d+").groups.tolist() == [f"S{p}" for p in PATIENTS]


def test_several_targets_keep_each_row_that_has_any_of_them():
    gap = np.nan
    columns = {"a": [1, gap, gap, 2], "x": X[:4], "b": [3, 4, gap, gap], "kind": Y[:4]}
    table = read(columns, target=("A", "b"))
    assert (table.targets, list(table.features)) == (("a", "b"), ["x", "kind"])
    np.testing.assert_array_equal(table.y, [[1, 3], [gap, 4], [2, gap]])
    assert [each.rows.tolist() for each in table.per_target] == [[2, 5], [2, 3]]
    assert table.per_target[1].features["x"].tolist() == X[:2].tolist()
    assert [column["role"] for column in table.summary()["columns"]].count("target") == 2
    np.testing.assert_array_equal(read(columns, table.schema).y, table.y)
    with pytest.raises(UserError, match='"kind": only quantities'):
        read(columns, target=("a", "kind"))


def test_a_test_file_is_read_as_its_training_file_was():
    train = read({"x": X, "code": ["1", "2", "more"] * 20, "y": ["1", "2", "Other"] * 20})
    test = read({"y": ["1", "1"], "more": [1, 2], "Code": [1, 2], "x": [3, 4]}, train.schema)
    assert test.features.to_dict("list") == {"x": [3, 4], "code": ["1", "2"]}
    assert test.y.tolist() == ["1", "1"]
    assert read({"x": [1], "code": [1], "y": ["OTHER"]}, train.schema).y.tolist() == ["Other"]


def test_a_dropped_quantity_with_decimal_commas_can_join_the_outcomes():
    text = "x;hardness;strength\n" + "".join(f"{i % 4},5;{i},25;{2 * i},5\n" for i in range(12))
    table = read_table(Upload("lab.csv", text.encode()), ReadOptions(drop=("hardness",)))
    roles = choose_role({"hardness": "ignored"}, table, "hardness", "target")
    assert roles == {"hardness": "target", "strength": "target"}
