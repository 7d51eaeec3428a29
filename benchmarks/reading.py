"""Time and memory of reading and encoding a CSV of 20 columns, at a size and a tenth of it.

Each measurement is a fresh process, imports included.

    python benchmarks/reading.py [--rows 1000000]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_table(path: str, row_count: int, is_quoted: bool) -> None:
    """Write 16 numeric columns, one with missing values, 4 categorical columns and a label."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    columns = {f"x{j}": rng.normal(size=row_count).round(6) for j in range(12)}
    columns |= {f"n{j}": rng.integers(0, 10_000, row_count) for j in range(4)}
    columns["x0"][rng.random(row_count) < 0.05] = np.nan
    for j, level_count in enumerate((2, 5, 10, 30)):
        columns[f"c{j}"] = rng.choice([f"level{i}" for i in range(level_count)], row_count)
    columns["label"] = rng.choice(["no", "yes"], row_count)
    frame = pl.DataFrame(columns, nan_to_null=True)
    frame.write_csv(path, quote_style="non_numeric" if is_quoted else "never")


def measure_loading(path: str) -> None:
    """Print seconds, CPU seconds and peak gigabytes."""
    start = time.perf_counter()
    from graphworth.data import Encoder, TableOptions, load_dataset

    features = load_dataset(path, options=TableOptions(target="label")).features
    Encoder.fit(features).transform(features)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e9
    print(f"{time.perf_counter() - start:.2f} | {time.process_time():.2f} | {peak_gb:.2f} |")


def run_in_subprocess(call: str) -> None:
    # The table is written in a subprocess too, because a child inherits its parent's peak memory.
    code = f"from reading import *; {call}"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    max_row_count = parser.parse_args().rows
    print("| Rows | Text cells | File, MB | Seconds | CPU seconds | Peak memory, GB |")
    print("| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for is_quoted in (False, True):
            for row_count in (max_row_count // 10, max_row_count):
                run_in_subprocess(f"write_table({str(path)!r}, {row_count}, {is_quoted})")
                style, size = "quoted" if is_quoted else "plain", path.stat().st_size / 1e6
                print(f"| {row_count:,} | {style} | {size:.0f} | ", end="", flush=True)
                run_in_subprocess(f"measure_loading({str(path)!r})")


if __name__ == "__main__":
    main()
