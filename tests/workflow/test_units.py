"""Rows that belong together are found, and rows that do not are left apart."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from benches import related_rows
from benches.related_rows import cases
from benches.tables import DATA
from pnn_fast import CaseKFold
from pnn_fast.workflow import (
    Plan,
    ReadOptions,
    TableModel,
    Upload,
    UserError,
    compare,
    find_units,
    held_out_predictions,
    read_table,
    train,
    verdict,
)
from pnn_fast.workflow.reporting import cautions
from tests.cases import table_of

PNN, LOGIT = Plan(("pnn",), {"sigma": 0.05}, metric="accuracy"), Plan(("logit",))


def units_of(frame, **options):
    return find_units(table_of(frame, **options))


def first(frame, **columns):
    return pd.concat([pd.DataFrame(columns, frame.index), frame], axis=1)


def visits(rng, name="patient", jitter=0.3):
    return first(cases(rng, 360, 6, jitter, 0), **{name: [f"K{row // 6}" for row in range(360)]})


def log(rng, **options):
    return related_rows.log(rng, 600, 0, **options)[0]


HOURS = pd.date_range("2024-01-01", periods=600, freq="h")
RELATED = {
    "measured three times": (3, lambda rng: cases(rng, 360, 3, 0.02, 0)),
    "ten copies": (10, lambda rng: cases(rng, 1000, 10, 0, 0)),
    "numbered copies": (3, lambda rng: first(cases(rng, 360, 3, 0, 0), rep=[1, 2, 3] * 120)),
    "at several temperatures": (
        4,
        lambda rng: first(cases(rng, 400, 4, 0.02, 0), t=rng.normal(size=400).round(2)),
    ),
    "a named key": (6, visits),
    "a key with no telling name": (6, lambda rng: visits(rng, "alloy")),
    "a numbered key with no telling name": (
        6,
        lambda rng: first(cases(rng, 360, 6, 0.3, 0), alloy=np.arange(360) // 6),
    ),
    "IDs that share a stem": (
        6,
        lambda rng: first(
            cases(rng, 360, 6, 0.5, 0), id=[f"S{r // 6}_{r % 6}" for r in range(360)]
        ),
    ),
}


@pytest.mark.parametrize("name", RELATED)
def test_related_rows_are_kept_together_and_do_not_flatter(rng, name):
    repeats, make = RELATED[name]
    frame = make(rng).sample(frac=1, random_state=0)
    result = compare(table_of(frame), PNN)
    units = pd.Series(result.units.groups).groupby(frame.index // repeats)
    assert (units.nunique() == 1).mean() > 0.95
    assert result.units.groups.max() > 0.8 * len(frame) / repeats
    assert result.headline.low < 0.56
    assert "Kept together: " in verdict(result)


def test_the_figure_for_repeats_is_shown_only_if_it_is_clearly_higher(rng):
    table = table_of(cases(rng, 360, 3, 0.02))
    result = compare(table, PNN)
    assert result.on_repeats.value > 0.95
    assert "only for repeats" in verdict(result)
    assert compare(table, LOGIT).on_repeats is None


def _blobs(rng, n):
    return rng.normal(size=(n, 5)) + 10 * rng.normal(size=(4, 5))[rng.integers(4, size=n)]


UNRELATED = {
    "normal": lambda rng, n: rng.normal(size=(n, 6)),
    "one column": lambda rng, n: rng.normal(size=(n, 1)),
    "rounded": lambda rng, n: rng.lognormal(size=(n, 2)).round(1),
    "few values": lambda rng, n: rng.integers(3, size=(n, 4)),
    "correlated symptoms": lambda rng, n: 1 * (rng.normal(size=(n, 8)) > rng.normal(size=(n, 1))),
    "indicators": lambda rng, n: np.c_[np.eye(12)[rng.integers(12, size=n)], rng.random((n, 2))],
    "on a plane": lambda rng, n: rng.normal(size=(n, 2)) @ rng.normal(size=(2, 8)),
    "a few clusters": _blobs,
}


@pytest.mark.parametrize("n_rows", [60, 1500])
@pytest.mark.parametrize("name", UNRELATED)
def test_independent_rows_are_left_apart_in_any_order(rng, name, n_rows):
    frame = pd.DataFrame(UNRELATED[name](rng, n_rows)).add_prefix("x")
    frame["y"] = np.sin(frame["x0"]) + rng.normal(0, 0.3, n_rows)
    classes = frame.assign(y=np.where(frame["y"] > frame["y"].median(), "high", "low"))
    by_both = classes.sort_values(["y", "x0"])
    for table in (frame, frame.sort_values("y"), frame.sort_values("x0"), classes, by_both):
        assert not units_of(table).related


def test_a_supplier_is_no_key_however_well_it_predicts(rng):
    supplier = rng.integers(30, size=400)
    frame = first(cases(rng, 400), supplier=[f"firm {k}" for k in supplier])
    frame["y"] = np.where(supplier % 2, "ill", "well")
    frame[["a", "b", "c", "d"]] += 6 * (supplier % 2)[:, None]
    assert not units_of(frame).related


@pytest.mark.parametrize("option", ["feature", "categorical"])
def test_a_column_that_is_asked_for_is_never_a_key(rng, option):
    result = compare(table_of(visits(rng, "batch", 3), **{option: ("batch",)}), LOGIT)
    assert not result.units.keys
    assert "batch" in result.table.features


def test_a_key_is_no_input_and_its_groups_reach_the_tuning(rng, monkeypatch):
    told, fit = [], TableModel.fit
    monkeypatch.setattr(TableModel, "fit", lambda *args: told.append(args[3]) or fit(*args))
    model, _ = train(table_of(visits(rng, "batch")), LOGIT)
    assert "batch" not in model.feature_names_in_
    assert [len(set(groups)) for groups in (*told[:5], told[-1])] == [48] * 5 + [60]


def test_a_key_of_too_few_groups_is_pointed_out(rng):
    result = compare(table_of(first(cases(rng, 90), site=list("ABC") * 30)), LOGIT)
    assert not result.units.related
    assert '"site" seems to put the rows in 3 groups' in cautions.of_comparison(result)[0]


def test_the_options_overrule_the_guesses(rng):
    frame = first(cases(rng, 600, 3, 0.02), shift=np.arange(600) % 7, day=np.arange(600) // 3 % 50)
    assert not units_of(frame, independent=True).related
    assert units_of(frame, group="shift").groups.max() == 6
    assert units_of(frame, time="day").time.tolist() == frame["day"].tolist()
    assert units_of(first(log(rng), when=HOURS), independent=True).time is None
    with pytest.raises(UserError, match="contradict"):
        units_of(frame, independent=True, group="shift")


@pytest.mark.parametrize("dated", [True, False])
def test_a_drifting_log_is_tested_on_later_rows(rng, dated):
    frame = log(rng, signal=0)
    frame = first(frame, when=HOURS).sample(frac=1, random_state=0) if dated else frame
    result = compare(table_of(frame), PNN)
    assert all(frame.index[a].max() < frame.index[b].min() for a, b in result.held.folds)
    assert "baseline" in result.ties
    assert "tested on later rows" in verdict(result)


def test_a_long_log_is_not_taken_for_near_copies(rng):
    series = lfilter([0.2], [1, -0.98], rng.normal(size=(20_000, 21)), axis=0)
    units = units_of(pd.DataFrame(series.round(2)).add_prefix("x"))
    assert (units.bonds, units.time is None) == ((), False)


def test_dates_that_show_no_drift_change_nothing(rng):
    assert not units_of(first(cases(rng, 600), when=HOURS)).related


def test_a_rule_that_turns_over_time_is_drift(rng):
    frame = first(cases(rng, 600), when=HOURS)
    frame["y"] = frame["a"] * np.linspace(-1, 1, 600) + rng.normal(0, 0.3, 600)
    assert units_of(frame).time_column == "when"


def test_machines_that_are_logged_throughout_are_split_by_time(rng):
    units = units_of(first(log(rng), when=HOURS, site=list("ABCDEF") * 100))
    assert (units.time_column, units.loose_keys[0].columns) == ("when", ("site",))


def test_groups_that_span_all_time_cannot_also_be_tested_forward(rng):
    frame = first(log(rng), when=HOURS, site=list("ABCDEF") * 100)
    with pytest.raises(UserError, match="there from the start"):
        units_of(frame, time="when", group="site")


def test_a_handful_of_rows_many_times_over_are_not_copies(rng):
    assert not units_of(pd.concat([cases(rng, 4)] * 30)).related


def test_an_outcome_that_changes_once_cannot_be_tested_forward(rng):
    frame = first(log(rng), when=HOURS).assign(y=["ok"] * 400 + ["worn"] * 200)
    assert "changes with time" in str(cautions.of_comparison(compare(table_of(frame), LOGIT)))


def test_the_public_splitter_repeats_the_folds(rng):
    frame = cases(rng, 150, 3, 0.02)
    saved = held_out_predictions(compare(table_of(frame), Plan(("logit",), seed=3)))
    folds = CaseKFold(5, random_state=3).deal(frame.drop(columns="y"), frame["y"], saved["unit"])
    assert (folds.folds + 1).tolist() == saved["fold"].tolist()


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "target", "key", "time"),
    [
        ("parkinsons.data", "status", ["name"], None),
        ("low_alloy_steels.csv", "Tensile Strength (MPa)", ["Alloy code"], None),
        ("AirQualityUCI.csv", "CO(GT)", [], "Date"),
    ],
)
def test_the_units_of_published_files_are_found(name, target, key, time):
    units = find_units(read_table(DATA / "wild" / name, ReadOptions(target=target)))
    assert (units.keys, units.time_column) == (key, time)


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["dry_bean", "ecoli", "glass", "sonar", "seeds", "parkinsons"])
def test_a_table_sorted_by_class_is_not_split_by_time(name):
    units = find_units(read_table(DATA / "tables" / f"{name}.csv"))
    assert units.time is None
    assert not units.untested_drift


def test_an_id_that_is_written_once_for_its_rows_names_them_all(rng):
    frame = first(
        cases(rng, 120), patient=[f"K{row}" if row % 4 == 0 else "" for row in range(120)]
    )
    assert units_of(frame).groups.tolist() == np.arange(30).repeat(4).tolist()


def test_round_numbers_under_a_batchs_name_are_a_setting(rng):
    frame, levels = cases(rng, 120), rng.integers(0, 8, 120)
    assert not units_of(first(frame, heat=800 + 25 * levels)).related
    assert units_of(first(frame, heat=800 + levels)).keys == ["heat"]


def test_a_test_file_keeps_its_ids_and_groups_beside_a_named_time(rng):
    past, later = (first(visits(rng, jitter=9), day=np.arange(360) // 2) for _ in range(2))
    options = ReadOptions(time="day")
    table = table_of(past, time="day")
    test = table.read_test(Upload("later.csv", later.to_csv(index=False).encode()), options)
    held = held_out_predictions(compare(table, LOGIT, test=test))
    assert held["patient"].tolist() == later["patient"].tolist()
    assert (held.groupby("patient")["unit"].nunique() == 1).all()
