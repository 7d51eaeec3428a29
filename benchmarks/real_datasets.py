"""Random samples of the built-in tabular data sets, as keyword arguments of `gw.audit`."""

import numpy as np

from graphworth.api.sources import read_source
from graphworth.data import TableOptions
from graphworth.datasets.catalog import DATASETS

TABULAR_NAMES = tuple(name for name, source in DATASETS.items() if not source.is_citation_network)


def sample_dataset(name, row_count, seed):
    """At most `row_count` rows in their original order, with the columns that the paper used."""
    table, options = read_source(name, None, TableOptions(), None)
    rows = np.sort(np.random.default_rng(seed).permutation(len(table))[:row_count])
    return {"table": table.frame[rows].drop(options.drop), "target": options.target}
