import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
from scipy import sparse


def test_unpickle_without_heavy_imports(load_table, noise_columns):
    code = (
        "import pickle, sys; from graphworth.data import Encoder;"
        "data = pickle.load(sys.stdin.buffer); Encoder.fit(data.features).transform(data.features);"
        "print(data.compute_fingerprint(), {'polars', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    dataset = load_table(noise_columns)
    process = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(dataset), capture_output=True
    )
    assert process.stdout.decode().split() == [dataset.compute_fingerprint(), "set()"]


def test_fingerprint_depends_on_contents(load_table, noise_columns):
    changed = {**noise_columns, "a": np.append(noise_columns["a"][1:], 0)}
    variants = [
        load_table(noise_columns),
        load_table(changed),
        load_table({**noise_columns, "y": 1 - noise_columns["y"]}),
        load_table(noise_columns, drop="a"),
    ]
    variants += [load_table(noise_columns, time="a"), load_table(noise_columns, group="a")]
    assert len({dataset.compute_fingerprint() for dataset in variants}) == 6


def test_fingerprint_ignores_edges(load_table, noise_columns):
    dataset = load_table(noise_columns)
    with_edges = replace(dataset, edges={"calls": sparse.eye_array(600, format="csr")})
    assert with_edges.compute_fingerprint() == dataset.compute_fingerprint()
