import numpy as np


def test_duplicates_merge_groups(load_table, noise_columns):
    for name in "ab":
        noise_columns[name][[10, 599]] = noise_columns[name][0]
    expected = np.arange(600)
    expected[[10, 599]] = 0
    np.testing.assert_array_equal(
        load_table(noise_columns).group_ids, np.unique(expected, return_inverse=True)[1]
    )
    assert load_table(noise_columns, split_copies=True).group_ids is None
    group_ids = load_table({**noise_columns, "g": np.arange(600) // 5}, group="g").group_ids
    assert np.flatnonzero(group_ids == 0).tolist() == [*range(5), *range(10, 15), *range(595, 600)]
    assert group_ids.max() + 1 == 118


def test_expected_duplicates_are_not_grouped(load_table, noise_columns, rng):
    survey = {f"q{j}": rng.integers(1, 6, 600) for j in range(4)}
    assert load_table({**survey, "y": noise_columns["y"]}).group_ids is None
    noise_columns["a"][:100] = noise_columns["b"][:100] = 0
    assert load_table(noise_columns).group_ids is None
