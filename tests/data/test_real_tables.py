"""The paper's data sets as published, with only the target named."""

import numpy as np
import pytest

from graphworth.data import load_dataset

# File, target, rows, numeric and categorical features, classes, dropped columns.
TABLES = [
    ("abalone/abalone.data", "0", 4177, 8, 0, 3, []),
    ("adult/adult.data.gz", "-1", 32561, 6, 8, 2, []),
    ("adult/adult.test.gz", "14", 16281, 6, 8, 2, []),
    ("drybean/Dry_Bean_Dataset.xlsx", "Class", 13611, 16, 0, 7, []),
    ("egrid/Data_for_UCI_named.csv.gz", "stabf", 10000, 12, 0, 2, ["stab"]),
    ("isolet/isolet5.data.gz", "-1", 1559, 617, 0, 26, []),
    ("musk/clean2.data.gz", "-1", 6598, 166, 0, 2, ["0", "1"]),
    ("occupancy/datatraining.txt", "Occupancy", 8143, 5, 0, 2, ["Unnamed: 0", "date"]),
    ("occupancy/datatest.txt", "Occupancy", 2665, 5, 0, 2, ["Unnamed: 0"]),
    ("occupancy/datatest2.txt", "Occupancy", 9752, 5, 0, 2, ["Unnamed: 0", "date"]),
    ("waveform/waveform.data.gz", "-1", 5000, 21, 0, 3, []),
    ("waveform/waveform-+noise.data.gz", "-1", 5000, 40, 0, 3, []),
    ("cora/cora.npz", None, 2708, 1432, 0, 7, ["444"]),
    ("citeseer/citeseer.npz", None, 3327, 3703, 0, 6, []),
    ("pubmed/pubmed.npz", None, 19717, 500, 0, 3, []),
]


@pytest.mark.parametrize("case", TABLES, ids=lambda case: case[0])
def test_published_file_summary(load_table, shared, case):
    file, target, *expected = case
    summary = load_table(shared / "data" / file, target=target).get_summary()
    sizes = [len(summary[key]) for key in ("numeric", "categorical", "classes")]
    assert [summary["rows"], *sizes, sorted(summary["dropped"])] == expected
    assert summary["unlabelled"] == (15 if "citeseer" in file else 0)
    assert summary["sparse"] == file.endswith(".npz")
    assert (summary["group"], summary["blocks"] == 102) == (
        ("0", True) if "musk" in file else (None, False)
    )


def test_workbook_equals_arff(load_table, shared):
    files = ("Dry_Bean_Dataset.xlsx", "Dry_Bean_Dataset.arff.gz")
    first, second = (load_table(shared / "data/drybean" / file, target="class") for file in files)
    assert first.compute_fingerprint() == second.compute_fingerprint()
    assert first.group_ids.max() + 1 == 13611 - 68


def test_occupancy_column_alignment(load_table, shared):
    dataset = load_table(shared / "data/occupancy/datatest2.txt", target="Occupancy", time="date")
    assert dataset.features.numeric[1, :2].tolist() == [21.79, 31]
    assert np.datetime64(int(dataset.time[1]), "s") == np.datetime64("2015-02-11T14:49:00")


def test_digits_default_target():
    dataset = load_dataset("digits")
    assert (len(dataset.features), dataset.classes, dataset.warnings) == (
        1797,
        tuple(range(10)),
        (),
    )
