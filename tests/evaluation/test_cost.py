from dataclasses import replace

import numpy as np
import pytest

from graphworth.api.auditing import prepare_audit
from graphworth.evaluation import cost
from graphworth.evaluation.cost import Estimate
from graphworth.evaluation.presets import PRESETS
from graphworth.execution.tasks import TrialTask
from graphworth.pipeline.trials import TrialResult


def test_estimate_recovers_known_costs(monkeypatch):
    clock, compiled = [0.0], set()

    def run_with_known_cost(task, _data):
        hidden, epochs = task.hyperparameters["hidden"], task.config.epochs
        shape = (task.model.name, hidden)
        clock[0] += 7 * (shape not in compiled) + 0.5 + epochs * hidden / 1000
        compiled.add(shape)
        return TrialResult("finished", epochs)

    monkeypatch.setattr(TrialTask, "run", run_with_known_cost)
    monkeypatch.setattr(cost, "perf_counter", lambda: clock[0])
    grids = {"hidden": (10, 30), "layers": (1,), "learning_rate": (0.01, 0.001), "k": (2,)}
    protocol = replace(
        PRESETS["paper"], models=("mlp", "gcn"), folds=2, epochs=1000, patience=100, **grids
    )
    x = np.random.default_rng(0).normal(size=(60, 3))
    plan = prepare_audit(x, np.arange(60) % 2, protocol=protocol).plan
    job, results = cost._time_budget(plan, None), None
    with pytest.raises(StopIteration) as stop:
        while True:
            submissions = job.send(results)
            results = [s.task.run(s.task.select_input(s.fold or plan.dataset)) for s in submissions]

    # Each model compiles two shapes, and has 4 trials and 3 final runs a fold at 0.02 s an epoch.
    per_model = [2 * 7 + 2 * (4 + 3) * (0.5 + 0.02 * epochs) for epochs in (100, 1000)]
    assert stop.value.value == pytest.approx(2 * np.array(per_model))


def test_estimate_is_formatted_as_range():
    assert str(Estimate(3180, 2, 600, 10800)) == "3,180 trials, about 10 min to 3 h on 2 workers"
    assert str(Estimate(6, 1, 0.1, 0.2)) == "6 trials, about 1 s on 1 worker"
