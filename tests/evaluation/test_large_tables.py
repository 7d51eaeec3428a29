from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console
from scipy import sparse

import graphworth as gw
from graphworth.api.auditing import prepare_audit
from graphworth.pipeline.config import LARGE_ROW_COUNT
from graphworth.reporting.terminal import print_audit


def resolve_auto_values(row_count, x=None, **options):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, 2)) if x is None else x
    protocol = prepare_audit(x, rng.integers(2, size=row_count), **options).plan.protocol
    return protocol.folds, protocol.batch, protocol.search


def test_auto_values_change_above_threshold():
    assert resolve_auto_values(LARGE_ROW_COUNT) == (10, 0, "exact")
    assert resolve_auto_values(LARGE_ROW_COUNT + 1) == (5, 512, "approximate")


def test_explicit_values_label_budget_and_sparsity_override_auto():
    row_count, explicit = LARGE_ROW_COUNT + 1, gw.Protocol(folds=10, batch=0, search="exact")
    assert (
        resolve_auto_values(row_count, protocol=explicit)
        == resolve_auto_values(row_count, protocol="paper")
        == (10, 0, "exact")
    )
    assert resolve_auto_values(row_count, labels_per_class=20) == (10, 0, "approximate")
    sparse_x = sparse.random_array((row_count, 400), density=0.02, rng=0, format="csr")
    assert resolve_auto_values(row_count, sparse_x)[:2] == (5, 0)


def test_terminal_reports_reduced_fold_count(fast_protocol):
    x = np.random.default_rng(0).normal(size=(LARGE_ROW_COUNT + 1, 1))
    protocol = replace(fast_protocol, folds="auto", batch=0, epochs=1, k=(1,))
    console = Console(record=True)
    print_audit(gw.audit(x, x[:, 0] ** 2 > 1, protocol=protocol), console)
    assert "There were 5 folds." in console.export_text()


def test_resumed_result_records_recall_and_batch_size(tmp_path, fast_protocol):
    rng = np.random.default_rng(0)
    x = 2 * rng.normal(size=(30, 24))[rng.integers(30, size=36_000)] + rng.normal(size=(36_000, 24))
    y = x[:, 0] + rng.normal(size=len(x)) > 0
    protocol = replace(
        fast_protocol, models=("linear", "sdgn"), k=(3,), batch=256, search="approximate"
    )
    first, resumed = (gw.audit(x, y, protocol=protocol, out=tmp_path) for _ in range(2))
    assert 0.95 <= first.method.recall < 1
    assert resumed.to_dict() == first.to_dict()
    assert first.models["sdgn"].mean == pytest.approx(first.models["linear"].mean, abs=0.04)
    page = first.to_html()
    assert f"recall of at least {first.method.recall:.3f}" in page and "batches of 256" in page
