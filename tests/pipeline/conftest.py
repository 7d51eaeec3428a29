import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_people():
    """The label depends on age and town, both of which have missing values."""

    def generate_people(row_count, seed=0):
        rng = np.random.default_rng(seed)
        age, town = rng.normal(50, 10, row_count), rng.choice(["Oslo", "Lima", "Pune"], row_count)
        y = np.where(age + 15 * (town == "Lima") > 55, "old <b>", "young")
        noise = rng.normal(size=row_count)
        X = pd.DataFrame({"age": age, "noise": noise, "town": pd.Categorical(town)})
        X.loc[::17, "age"] = X.loc[::23, "town"] = np.nan
        return X, y

    return generate_people


@pytest.fixture(scope="session")
def make_noise():
    """The label is independent of both features."""

    def generate_noise(row_count, seed=0):
        rng = np.random.default_rng(seed)
        return rng.normal(size=(row_count, 2)), rng.integers(2, size=row_count)

    return generate_noise


@pytest.fixture(scope="session")
def make_wards():
    """The label is whether a ward's mean load is positive. Each seed has its own wards."""

    def generate_wards(row_count=900, ward_count=150, seed=0):
        rng = np.random.default_rng(seed)
        wards = [f"s{seed}w{ward}" for ward in rng.permutation(row_count) % ward_count]
        X = pd.DataFrame({"ward": wards, "load": rng.normal(size=row_count)})
        return X, (X.groupby("ward")["load"].transform("mean") > 0).to_numpy()

    return generate_wards
