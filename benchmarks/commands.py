"""Wall clock and peak memory of whole commands, each from a cold start in an empty directory.

python benchmarks/commands.py DATA_DIR [NAME]...
"""

import json
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import synthetic_datasets as synthetic

COMMANDS = {
    "help": "--help",
    "digits": "audit digits",
    "abalone": "audit {}/abalone/abalone.data --target 0",
    "waveform": "audit {}/waveform/waveform.data.gz --target -1",
    "egrid": "audit {}/egrid/Data_for_UCI_named.csv.gz --target stabf",
    "drybean": "audit {}/drybean/Dry_Bean_Dataset.xlsx --target Class",
    "cora": "audit {}/cora/cora.npz",
    "adult": "audit {}/adult/adult.data.gz --target -1",
    "diagnose-drybean": "diagnose {}/drybean/Dry_Bean_Dataset.xlsx --target Class",
    "diagnose-isolet": "diagnose isolet --data-dir {}",
    "figures": "figures --out figures",
}
SYNTHETIC_ROW_COUNTS = {"100k": 100_000, "1m": 1_000_000}  # run only when named


def measure_command(arguments, directory):
    """Seconds, and the most resident bytes of the process and its workers together."""
    start, peak = time.perf_counter(), 0
    command = [Path(sys.executable).with_name("graphworth"), *arguments]
    process = psutil.Popen(
        command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            processes = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in processes))
        time.sleep(0.01 if time.perf_counter() - start < 1 else 0.2)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start, peak


def format_result(directory):
    for path in Path(directory).glob("runs/*/result.json"):
        result = json.loads(path.read_text())
        gain = "{mean:+.3f} ({low:+.3f} to {high:+.3f})".format(**result["gain"])
        return f"{result['models']['mlp']['mean']:.3f} | {gain} | {result['verdict']}"
    return " | | "


def main(data_directory, *names):
    print("| Command | Seconds | GB | MLP macro F1 | Gain (95% interval) | Verdict |")
    print("| --- | ---: | ---: | ---: | --- | --- |")
    for name in names or COMMANDS:
        with tempfile.TemporaryDirectory() as directory:
            if name in SYNTHETIC_ROW_COUNTS:
                synthetic.write_table(
                    Path(directory), **synthetic.make_dense_table(1, SYNTHETIC_ROW_COUNTS[name])
                )
                command = "audit table.csv --target label"
                label = f"`audit` of {SYNTHETIC_ROW_COUNTS[name]:,} x 20"
            else:
                label = f"`{COMMANDS[name].format('DATA')}`"
                command = COMMANDS[name].format(shlex.quote(str(Path(data_directory).resolve())))
            seconds, peak = measure_command(shlex.split(command), directory)
            print(f"| {label} | {seconds:.1f} | {peak / 1e9:.2f} | {format_result(directory)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
