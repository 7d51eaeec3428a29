import subprocess
import sys

LOCAL_RUN = """
import sys, numpy, psutil, graphworth as gw
protocol = gw.Protocol(models=("linear", "mlp", "graph_trees"), folds=2, epochs=2, layers=(1,))
x = numpy.random.default_rng(0).normal(size=(80, 2))
gw.audit(x, numpy.arange(80) % 2, protocol=protocol, jobs=1, device="cpu", out=sys.argv[1])
processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
print([connection for process in processes for connection in process.net_connections()])
print({"jax", "lightgbm", "dask"} & {*sys.modules})
"""


def test_coordinator_opens_no_port_and_loads_no_training_library(tmp_path):
    arguments = [sys.executable, "-c", LOCAL_RUN, tmp_path]
    process = subprocess.run(arguments, capture_output=True, text=True)
    assert process.stdout == "[]\nset()\n", process.stderr
