"""The theory of nearest-neighbour graphs on Gaussian mixtures, on float64 NumPy arrays.

Shapes: C classes, M components per class, D columns and n points.
"""

from graphworth.theory import formulas
from graphworth.theory.counterexample import TABLE_4, SearchResult, SearchSetting, search
from graphworth.theory.cubes import (
    CcnsEstimate,
    ccns_closed_form,
    ccns_estimate,
    ccns_jensen_bound,
    ccns_monte_carlo,
    expected_mass,
    neighbor_classes,
    posterior_mass,
    suggest_eps,
)
from graphworth.theory.mixture import Mixture
from graphworth.theory.prediction import predict_ccns, predict_ccns_many
from graphworth.theory.separation import embedding, sed, sed_ratio

__all__ = [
    "TABLE_4",
    "CcnsEstimate",
    "Mixture",
    "SearchResult",
    "SearchSetting",
    "ccns_closed_form",
    "ccns_estimate",
    "ccns_jensen_bound",
    "ccns_monte_carlo",
    "embedding",
    "expected_mass",
    "formulas",
    "neighbor_classes",
    "posterior_mass",
    "predict_ccns",
    "predict_ccns_many",
    "search",
    "sed",
    "sed_ratio",
    "suggest_eps",
]
