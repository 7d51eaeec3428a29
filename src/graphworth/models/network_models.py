"""The hyperparameters that the networks share, and the registry entry of an architecture."""

from functools import partial
from typing import Any, Literal

from graphworth.models.interface import FitResult, Hyperparameter, Model
from graphworth.models.network import Network

SHARED_SEARCH_SPACE = (
    Hyperparameter("hidden", int, 64, bounds={"ge": 1}),
    Hyperparameter("layers", int, 2, bounds={"ge": 1}),
    Hyperparameter("learning_rate", float, 0.01, bounds={"gt": 0}),
)
AGGREGATION = Hyperparameter("aggregation", Literal["mean", "sum"], "mean")


def make_network_model(
    name: str, network: Network, *hyperparameters: Hyperparameter, **default_grids: tuple[Any, ...]
) -> Model:
    """`hyperparameters` extend the shared search space."""
    uses_graph = network.make_operator is not None
    return Model(
        name=name,
        fit=partial(_fit_network, network),
        predict=network.predict,
        search_space=SHARED_SEARCH_SPACE + hyperparameters,
        default_grids=default_grids,
        uses_graph=uses_graph,
        preprocessing=() if uses_graph else ("target_encoding",),
        network=network,
    )


def _fit_network(*arguments: Any) -> FitResult:
    from graphworth.models.training.loop import fit_network  # loads JAX

    return fit_network(*arguments)
