"""A metric, a model and a relation are each one module and one registry entry.

The registries are read at import time, so each test edits a copy of the package.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphworth

METRIC = """
from graphworth.tasks.metrics.metric import Metric

def compute_brier(y_true, probabilities):
    return ((probabilities - y_true) ** 2 * y_true.sum(axis=0)).sum() / y_true.sum()

ENTRY = Metric(
    name="brier", label="Brier score", compute=compute_brier, response="probability",
    greater_is_better=False, default_margin=0.005,
)
"""
METRIC_SCRIPT = """
grids = {"hidden": (8,), "layers": (1,), "model_overrides": {}}
protocol = replace(protocol, models=("linear", "mlp", "graph_trees"), select="score", **grids)
table = make_neighbor_labels(0, 400)
result = gw.audit(**table, protocol=protocol, score="brier", out="run", jobs=1)
tied = {
    name: replace(result.models[name], mean=mean, champion_folds=(0,))
    for name, mean in [("linear", 0.7), ("mlp", 0.6)]
}
tied_result = SimpleNamespace(score="brier", models=tied)
output = gw.load("run").to_dict() | {"tie_winner": recommend_model(tied_result, False).model}
"""
MODEL = """
import numpy as np
from graphworth.models.interface import FitResult, Hyperparameter, Model

def fit_votes(data, hyperparameters, config, seed):
    return FitResult({"smoothing": hyperparameters["smoothing"]})

def predict_votes(parameters, task, nodes, rows):
    votes = (nodes.graph @ task.encode_targets(nodes.targets).T)[rows] + parameters["smoothing"]
    return votes / votes.sum(axis=1, keepdims=True)

ENTRY = Model(
    name="votes", fit=fit_votes, predict=predict_votes, uses_graph=True,
    search_space=(Hyperparameter("smoothing", float, 1.0, bounds={"gt": 0}),),
)
"""
MODEL_SCRIPT = """
Path("p.toml").write_text(
    'models = ["linear", "votes"]\\nfolds = 5\\ndiagnostics = false\\nsmoothing = [1e4, 0.5]'
)
result = gw.audit(**make_neighbor_labels(0, 400), protocol="p.toml", out="run", jobs=1)
result.best_estimator(single=True).save("model")
output = result.to_dict() | {"smoothing": gw.load_model("model").get_params()["smoothing"]}
"""
RELATION = """
from dataclasses import dataclass
import numpy as np
from scipy import sparse
from graphworth.graphs.adjacency import Adjacency
from graphworth.relations.relation import FoldGraphs, Relation

@dataclass(frozen=True, kw_only=True)
class ENTRY(Relation):
    kind = name = "previous"

    @classmethod
    def from_options(cls, dataset, builders, is_transductive):
        return [] if dataset.time is None else [cls(is_transductive=True)]

    def build_graphs(self, fold):
        order = np.argsort(fold.nodes.time)
        entries = (np.ones(len(order) - 1), (order[1:], order[:-1]))
        edges = sparse.csr_array(entries, shape=(len(order), len(order)))
        return FoldGraphs({None: Adjacency.from_edges(edges)})
"""
RELATION_SCRIPT = """
value = np.random.default_rng(0).normal(size=800)
table = {"day": np.arange(800), "value": value, "y": np.roll(value, 1) > 0}
old, new = pl.DataFrame(table).head(700), pl.DataFrame(table).tail(100)
result = gw.audit(old, target="y", time="day", protocol=protocol, out="run", jobs=1)
gw.load("run").best_estimator(old).save("model")
output = result.to_dict() | {"accuracy": gw.load_model("model").score(new.drop("y"), new["y"])}
"""
PREAMBLE = """
import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
import numpy as np
import polars as pl
from synthetic_datasets import make_neighbor_labels
import graphworth as gw
from graphworth.evaluation.recommendation import recommend_model

protocol = gw.Protocol(models=("linear", "graph_trees"), folds=5, epochs=30, diagnostics=False)
"""


@pytest.fixture
def run_with_entry(tmp_path, request):
    def run_script(registry, previous_entry, source, script):
        """Return the `output` of `script`, with the `ENTRY` of `source` added to `registry`."""
        package = shutil.copytree(Path(graphworth.__file__).parent, tmp_path / "graphworth")
        path = package / registry
        path.with_name("extension.py").write_text(source)
        module = ".".join(["graphworth", *Path(registry).parent.parts, "extension"])
        text = path.read_text().replace(f"{previous_entry},\n", f"{previous_entry}, ENTRY,\n")
        path.write_text(f"from {module} import ENTRY\n{text}")
        python_path = os.pathsep.join(map(str, [tmp_path, request.config.rootpath / "benchmarks"]))
        stdout = subprocess.check_output(
            [sys.executable, "-c", f"{PREAMBLE}{script}print(json.dumps(output))"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": python_path},
        )
        return json.loads(stdout)

    return run_script


def test_lower_is_better_metric(run_with_entry):
    output = run_with_entry("tasks/metrics/__init__.py", "ROC_AUC", METRIC, METRIC_SCRIPT)
    assert (output["verdict"], output["margin"]) == ("helps", 0.005)
    assert "lowers Brier score" in output["sentence"]
    reduction = np.subtract(output["without_graph"]["folds"], output["with_graph"]["folds"])
    assert output["gain"]["folds"] == pytest.approx(reduction) and reduction.min() > 0
    assert output["controls"]["over_no_edges"]["low"] > 0
    assert output["tie_winner"] == "mlp"


def test_model_with_new_hyperparameter(run_with_entry):
    output = run_with_entry("models/registry.py", "GRAPH_TREES", MODEL, MODEL_SCRIPT)
    model = output["models"]["votes"]
    assert output["verdict"] == "helps"
    assert [trial["settings"]["smoothing"] for trial in model["tried"]] == [1e4, 0.5]
    assert {settings["smoothing"] for settings in model["chosen"]} == {output["smoothing"]} == {0.5}


def test_relation_kind(run_with_entry):
    output = run_with_entry("relations/kinds.py", "LinkRelation", RELATION, RELATION_SCRIPT)
    assert (output["verdict"], output["best_graph"]) == ("helps", "previous")
    assert output["graphs"]["previous"]["relation"] == {"kind": "previous", "is_transductive": True}
    assert output["accuracy"] > 0.9
