"""The automatic split is chosen for dependent rows, and not for sorted or related ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dependent_tables import make_devices, make_independent, make_series

import graphworth as gw
from graphworth.api.auditing import prepare_audit

STEPS = np.arange(1500)
DATES = pd.date_range("2020-01-01", periods=1500)


def shuffle_rows(frame):
    return frame.sample(frac=1, random_state=0)


def get_split(table, **options):
    split = prepare_audit(table, target="y", **options).plan.dataset.split
    return split.method, split.column


def interleave_series():
    parts = [make_series(seed, 500).assign(machine=f"m{seed}") for seed in range(3)]
    return pd.concat(parts).sort_index(kind="stable")


def make_sessions_sorted_by_label():
    return make_devices(0, 40, 30).sort_values(["y", "device"]).drop(columns="device")


@pytest.fixture(scope="module")
def protocol(fast_protocol):
    return replace(fast_protocol, folds=10, k=(10,))


def test_series_gets_contiguous_folds(protocol):
    result = gw.audit(make_series(0), target="y", protocol=protocol)
    assert result.predictions["fold"].is_sorted() and result.predictions["fold"].n_unique() == 10
    assert result.verdict != "helps" and result.with_graph.mean < 0.6
    assert result.to_dict()["split"]["method"] == "contiguous" and "contiguous" in result.to_html()


def test_no_auto_split(protocol):
    result = gw.audit(make_series(0), target="y", protocol=protocol, no_auto_split=True)
    assert result.split.method == "stratified" and result.with_graph.mean > 0.75
    assert get_split(make_devices(0), no_auto_split=True) == ("stratified", None)


def test_contiguous_fold_gap():
    for (split,) in prepare_audit(make_series(0), target="y").plan.splits[None]:
        held_out = np.r_[split.validation, split.test]
        assert np.abs(split.fit[:, None] - held_out).min() > 12
        assert len(split.fit) > 1000


def test_detected_time_equals_explicit_time(protocol):
    table = shuffle_rows(make_series(0).assign(date=DATES))
    automatic = gw.audit(table, target="y", protocol=protocol)
    explicit = gw.audit(table, target="y", protocol=protocol, time="date")
    assert automatic.predictions.equals(explicit.predictions)
    assert automatic.verdict != "helps" and automatic.split.automatic


@pytest.mark.parametrize(
    ("make_table", "expected"),
    [
        (lambda: make_series(1, run_length=6), ("contiguous", None)),
        (lambda: make_series(1, run_length=150), ("contiguous", None)),
        (lambda: make_series(1, flipped=0.15), ("contiguous", None)),
        (lambda: make_series(1, memory=0.9995, noise=0.3), ("contiguous", None)),
        (lambda: make_series(1, 300, run_length=10, memory=0.9), ("contiguous", None)),
        (lambda: make_series(1).assign(odometer=STEPS**1.1), ("contiguous", None)),
        (lambda: make_series(1).assign(user_id=STEPS * 7 % 100), ("contiguous", None)),
        (lambda: shuffle_rows(make_series(1).assign(km=STEPS**1.1)), ("contiguous", "km")),
        (
            lambda: shuffle_rows(make_series(1).assign(d=DATES.strftime("%Y%m%d").astype(int))),
            ("time", "d"),
        ),
        (interleave_series, ("contiguous", None)),
        (make_sessions_sorted_by_label, ("contiguous", None)),
        (lambda: shuffle_rows(make_series(1).assign(reading=STEPS)), ("contiguous", "reading")),
        (lambda: shuffle_rows(make_series(1).assign(a=1.6e9 + 61 * STEPS)), ("time", "a")),
        (lambda: shuffle_rows(make_series(1).assign(time=STEPS / 7)), ("time", "time")),
        (lambda: shuffle_rows(make_series(1).assign(d=DATES[STEPS // 10])), ("time", "d")),
        (
            lambda: shuffle_rows(make_series(1).assign(d=DATES.where(STEPS > 9))),
            ("contiguous", "d"),
        ),
        (lambda: shuffle_rows(make_series(1).set_index(DATES.rename("d"))), ("time", "d")),
    ],
)
def test_detect_serial_dependence(make_table, expected):
    assert get_split(make_table()) == expected


def test_unnamed_datetime_index():
    assert get_split(shuffle_rows(make_series(1).set_index(DATES)))[0] == "time"


def test_sorted_sessions_are_stratified():
    plan = prepare_audit(make_sessions_sorted_by_label(), target="y").plan
    assert all(
        set(plan.dataset.targets.values[split.test]) == {0, 1} for split, *_ in plan.splits[None]
    )


@pytest.mark.parametrize("flipped", [0, 0.03])
def test_devices_become_group(protocol, flipped):
    table = make_devices(0, flipped=flipped)
    result = gw.audit(table, target="y", protocol=protocol)
    assert result.data["group"] == "device" and result.verdict != "helps"
    assert table.assign(fold=result.predictions["fold"]).groupby("device").fold.nunique().max() == 1


@pytest.mark.parametrize(
    "transform",
    [
        lambda table: table.assign(device=table.device.map("unit {:x}".format)),
        lambda table: table.assign(device=np.sin(table.device)),
        lambda table: table.assign(device=table.device + 1000 * table.y),
        lambda table: table.set_index("device"),
        lambda table: table.sort_values("device"),
    ],
)
def test_entity_column_types(transform):
    assert get_split(transform(make_devices(1))) == ("group", "device")


@pytest.mark.parametrize(
    ("device_count", "rows_per_device", "flipped"), [(12, 100, 0), (400, 2, 0), (125, 12, 0.2)]
)
def test_entity_sizes(device_count, rows_per_device, flipped):
    table = make_devices(1, device_count, rows_per_device, flipped=flipped)
    assert get_split(table) == get_split(table, drop="device") == ("group", "device")


@pytest.mark.parametrize("keys", [[], ["y"], ["x0"], ["region"], ["y", "x0"], ["region", "age"]])
def test_sorted_independent_rows(keys):
    for seed in range(6):
        assert get_split(make_independent(seed).sort_values(keys)) == ("stratified", None)


def test_relation_explains_dependence():
    series, devices = make_series(0), make_devices(0)
    chain = np.array([STEPS[:-1], STEPS[1:]])
    within_devices = np.argsort(devices.device.to_numpy(), kind="stable").reshape(-1, 2).T
    assert get_split(series, edges=chain) == ("stratified", None)
    assert get_split(series.assign(window=STEPS // 25), link="window") == ("stratified", None)
    assert get_split(devices, link="device") == ("stratified", None)
    assert get_split(devices, edges=within_devices) == ("stratified", None)


def test_unrelated_relation_keeps_split():
    edges = np.random.default_rng(0).integers(1500, size=(2, 3000))
    assert get_split(make_series(0), edges=edges) == ("contiguous", None)
    assert get_split(interleave_series(), link="machine") == ("contiguous", None)
    assert get_split(make_devices(0), edges=edges) == ("group", "device")


@pytest.mark.parametrize(
    "make_table",
    [
        lambda: make_series(0),
        lambda: shuffle_rows(make_series(0).assign(reading=STEPS)),
        lambda: shuffle_rows(make_series(0).assign(time=STEPS / 7)),
        lambda: make_devices(0),
        lambda: make_devices(0, flipped=0.1).assign(device=lambda table: np.sin(table.device)),
    ],
)
def test_refit_uses_same_split(make_table, fast_protocol, tmp_path):
    table = make_table()
    fresh = gw.audit(table, target="y", protocol=fast_protocol, out=tmp_path).best_estimator()
    loaded = gw.load(tmp_path).best_estimator(table)
    np.testing.assert_array_equal(loaded.predict_proba(table), fresh.predict_proba(table))


def test_builtin_splits(shared):
    def get_builtin_split(name, **options):
        split = prepare_audit(name, data_dir=shared / "data", **options).plan.dataset.split
        return split.method, split.column

    assert get_builtin_split("musk") == ("group", "molecule")
    assert get_builtin_split("occupancy") == ("time", "date")
    assert get_builtin_split("occupancy", protocol="paper") == ("stratified", None)
    assert get_builtin_split("drybean") == ("stratified", None)


def test_oscillating_function_of_a_feature_is_not_dependence():
    table = pd.DataFrame(np.random.default_rng(0).random((2000, 3))).add_prefix("x")
    assert get_split(table.assign(y=np.sin(80 * table.x0) > 0)) == ("stratified", None)
