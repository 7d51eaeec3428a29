"""`diagnose`: statistics of a table's neighbourhoods, with no network trained."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich.console import Console

from graphworth.api.output import write_text_files
from graphworth.api.sources import ensure_list, load_source, parse_table_options
from graphworth.diagnostics import neighborhoods
from graphworth.diagnostics.records import Diagnosis
from graphworth.exceptions import require_known
from graphworth.reporting.terminal import print_dataset


def diagnose(
    table: Any,
    y: Any = None,
    *,
    k: int | Iterable[int] | None = None,
    distance: str = "auto",
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    data_dir: str | os.PathLike[str] | None = None,
    **table_options: Any,
) -> Diagnosis:
    """Measure the k-NN graph of `table` for several k, with the theory's predictions.

    `out` is a directory for diagnosis.html and diagnosis.json. The other arguments are `audit`'s.
    """
    require_known(distance, ("auto", "euclidean", "cosine"), "distance")
    options = parse_table_options(table_options, diagnose)
    dataset = load_source(table, y, options, data_dir, order_columns=())
    if progress:
        print_dataset(dataset, Console(stderr=True))
    ks = ensure_list(k) or neighborhoods.DEFAULT_KS
    result = neighborhoods.diagnose(dataset, ks=ks, distance=distance, seed=seed)
    if out is not None:
        from graphworth.reporting.page import render_diagnosis

        texts = {"diagnosis.html": render_diagnosis(result), "diagnosis.json": format_json(result)}
        write_text_files(Path(out).expanduser(), texts)
    return result


def format_json(result: Diagnosis) -> str:
    return json.dumps(result.to_dict(), indent=2, allow_nan=False)
