"""Synthetic tables whose rows are dependent, and others whose independent rows are only sorted.

In the dependent ones the label is a coin flip for each time window or device, so nothing can be
predicted for a new window or device.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def make_frame(features, **columns):
    return pd.DataFrame(features).add_prefix("x").assign(**columns)


def flip_labels(rng, y, fraction):
    return np.where(rng.random(len(y)) < fraction, 1 - y, y)


def make_series(seed, row_count=1500, *, run_length=25, memory=0.97, noise=0.7, flipped=0.0):
    rng = np.random.default_rng(seed)
    steps = np.sqrt(1 - memory**2) * rng.normal(size=(row_count, 20))
    features = lfilter([1], [1, -memory], steps, axis=0) + noise * rng.normal(size=steps.shape)
    y = rng.integers(2, size=row_count)[np.arange(row_count) // run_length]
    return make_frame(features, y=flip_labels(rng, y, flipped))


def make_devices(seed, device_count=125, rows_per_device=12, *, flipped=0.0):
    rng = np.random.default_rng(seed)
    device = rng.permutation(np.arange(device_count).repeat(rows_per_device))
    features = rng.normal(size=(device_count, 30))[device]
    features += 1.2 * rng.normal(size=features.shape)
    y = rng.permutation(np.arange(device_count) % 2)[device]
    return make_frame(features, device=1000 + device, y=flip_labels(rng, y, flipped))


def make_independent(seed):
    """Correlated measurements, an age, a category and a date, in a size that depends on `seed`."""
    rng = np.random.default_rng(seed)
    row_count, feature_count = rng.choice([200, 600, 2000, 6000]), rng.choice([2, 5, 20])
    size, region = rng.normal(size=row_count), rng.integers(rng.choice([4, 30]), size=row_count)
    features = size[:, None] + rng.choice([0.1, 1]) * rng.normal(size=(row_count, feature_count))
    features[:, -1] += rng.normal(size=30)[region]
    score = size + 0.7 * rng.normal(size=30)[region] + 0.5 * rng.normal(size=row_count)
    class_count = rng.choice([2, 2, 3, 8])
    return make_frame(
        features,
        age=(45 + 12 * size + rng.normal(size=row_count)).round().astype(int),
        region=[f"r{code}" for code in region],
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta((300 * size).round(), unit="D"),
        y=np.digitize(score, np.quantile(score, np.arange(1, class_count) / class_count)),
    )
