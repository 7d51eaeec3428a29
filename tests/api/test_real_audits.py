"""Audits of the unmodified real files, with no option but the target."""

from dataclasses import replace

import polars as pl
import pytest
from sklearn.metrics import f1_score

import graphworth as gw

TARGETS = {
    "abalone/abalone.data": 0,
    "adult/adult.data.gz": -1,
    "adult/adult.test.gz": -1,
    "citeseer/citeseer.npz": None,
    "cora/cora.npz": None,
    "drybean/Dry_Bean_Dataset.arff.gz": "Class",
    "drybean/Dry_Bean_Dataset.xlsx": "Class",
    "egrid/Data_for_UCI_named.csv.gz": "stabf",
    "isolet/isolet1+2+3+4.data.gz": -1,
    "isolet/isolet5.data.gz": -1,
    "musk/clean2.data.gz": -1,
    "occupancy/datatest.txt": "Occupancy",
    "occupancy/datatest2.txt": "Occupancy",
    "occupancy/datatraining.txt": "Occupancy",
    "pubmed/pubmed.npz": None,
    "waveform/waveform-+noise.data.gz": -1,
    "waveform/waveform.data.gz": -1,
}


@pytest.mark.parametrize(("file", "target"), TARGETS.items())
def test_real_file_beats_majority_class(shared, fast_protocol, file, target):
    protocol = replace(fast_protocol, folds=2, epochs=2)
    result = gw.audit(shared / "data" / file, target=target, protocol=protocol)
    if file.startswith("occupancy"):
        assert result.split.automatic and result.split.method in ("time", "contiguous")
    # The folds are pooled, since a constant scores 1 in a time range that has a single class.
    tested = result.predictions.filter(pl.col("fold").is_not_null())
    labels = tested["label"]
    dummy_score = f1_score(labels, [labels.mode().min()] * len(labels), average="macro")
    assert f1_score(labels, tested["without_graph"], average="macro") > dummy_score + 0.15
