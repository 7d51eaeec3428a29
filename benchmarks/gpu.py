"""graphworth on a GPU, beside the usual PyTorch Geometric loop on the same GPU and beside the CPU.

python benchmarks/gpu.py [time] [scores] [abalone] [adult] [--data-dir DIR] [--epochs 1000]

It needs graphworth[gpu], and PyTorch and PyG for CUDA. `--cpu-check` runs this script without a
GPU, on a tiny grid; its figures mean nothing.
"""

import argparse
import time
from dataclasses import replace
from functools import partial

import jax
import numpy as np
import peers
import torch
from scipy import sparse

import graphworth as gw
from graphworth.api.auditing import prepare_audit
from graphworth.evaluation.presets import PRESETS
from graphworth.execution.executors import ExecutionConfig
from graphworth.execution.gpu import GpuDevice

PARTS = ("time", "scores", "abalone", "adult")
TARGET_SPEEDUPS = {"abalone": 20, "adult": 4}
TINY_GRID = {"models": ("mlp", "gin"), "folds": 2, "hidden": (8,), "layers": (2,), "k": (3,)}
TINY_GRID |= {"learning_rate": (0.01,), "epochs": 3, "final_runs": 0, "diagnostics": False}


def time_audit(audit, name, protocol):
    """A whole audit, from reading the table to the verdict, with nothing compiled before."""
    jax.clear_caches()
    start = time.perf_counter()
    result = audit(name, protocol=protocol, device="gpu")
    return time.perf_counter() - start, result


def measure_peer_rate(plan, device, epochs):
    """Trial-epochs per second over one fold's whole grid, without set-up and warm-up."""
    trials = [trial for grid in plan.list_grids(None, 0) for trial in grid]
    fold, seconds = plan.make_fold_task(trials).run(plan.dataset), 0.0
    for trial in trials:
        data, settings = plan.make_trial_task(trial).select_input(fold), trial.settings
        x, graph = data.nodes.x, data.nodes.graph
        x = x.toarray() if sparse.issparse(x) else x
        edges = np.array(graph.direct.nonzero()[::-1] if graph else [[], []], np.int64)
        y = plan.dataset.targets.values.astype(np.int64)
        arrays = (x, edges, y, data.train_rows, data.validation_rows)
        tensors = [torch.as_tensor(array, device=device) for array in arrays]
        shape = (x.shape[1], settings["hidden"], settings["layers"], data.task.output_count)
        network = peers.NETWORKS[trial.model](*shape, settings.get("aggregation")).to(device)
        peers.run_usual_loop(network, *tensors, 2)
        start = time.perf_counter()
        peers.run_usual_loop(
            network, *tensors, epochs
        )  # its F1 synchronises the GPU in every epoch
        seconds += time.perf_counter() - start
    torch.cuda.empty_cache()
    return len(trials) * epochs / seconds


def compare_scores(audit, protocol):
    cpu, gpu = (audit("abalone", protocol=protocol, device=device) for device in ("cpu", "gpu"))
    print("\n| Abalone | CPU | GPU | Difference | Its standard error | Deviation of the folds |")
    print("| --- |" + " ---: |" * 5)
    for name, on_gpu in gpu.models.items():
        on_cpu = cpu.models[name]
        differences = np.subtract(on_gpu.folds, on_cpu.folds)
        error = differences.std(ddof=1) / len(differences) ** 0.5
        values = (on_cpu.mean, on_gpu.mean, differences.mean(), error, on_cpu.std)
        print(f"| {name} | {' | '.join(f'{value:.4f}' for value in values)} |")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--data-dir")
    parser.add_argument("--epochs", type=int, default=1000, help="the paper's minimum per trial")
    parser.add_argument("--peer-epochs", type=int, default=30)
    parser.add_argument("--compare", default="default", choices=PRESETS, help="for the scores")
    parser.add_argument("--cpu-check", action="store_true")
    options = parser.parse_args()
    if not set(parts := options.parts or PARTS) <= set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}")

    paper, compared = PRESETS["paper"], PRESETS[options.compare]
    if options.cpu_check:
        paper, compared = (replace(p, **TINY_GRID, model_overrides={}) for p in (paper, compared))
        options.epochs = options.peer_epochs = TINY_GRID["epochs"]
        substitute = GpuDevice(jax.devices("cpu")[0], 4e9)
        ExecutionConfig.find_gpu = lambda self: self.device != "cpu" and substitute
    print("GPU:", ExecutionConfig(device="gpu").find_gpu().device.device_kind)
    audit = partial(gw.audit, data_dir=options.data_dir)

    if "time" in parts:
        seconds, _ = time_audit(audit, "abalone", paper)
        print(f"The paper protocol on Abalone: {seconds:.0f} s (target: 300)", flush=True)
    if "scores" in parts:
        compare_scores(audit, compared)
    fixed = replace(paper, epochs=options.epochs, patience=options.epochs + 1, final_runs=0)
    for name in (name for name in TARGET_SPEEDUPS if name in parts):
        seconds, result = time_audit(audit, name, fixed)
        rate = result.method.trials["finished"] * options.epochs / seconds
        plan = prepare_audit(name, protocol=fixed, data_dir=options.data_dir).plan
        peer_rate = measure_peer_rate(
            plan, "cpu" if options.cpu_check else "cuda", options.peer_epochs
        )
        print(
            f"{name}: {rate:,.1f} trial-epochs per second against the usual loop's "
            f"{peer_rate:,.1f}: {rate / peer_rate:.1f}x (target: {TARGET_SPEEDUPS[name]}x)",
            flush=True,
        )


if __name__ == "__main__":
    main()
