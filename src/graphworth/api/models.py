"""`load_model`."""

import os
from collections.abc import Iterable
from typing import Any

from graphworth.pipeline.estimators import GraphClassifier
from graphworth.pipeline.neighbor_features import NeighborFeatures
from graphworth.pipeline.persistence import read_estimator


def load_model(directory: str | os.PathLike[str], custom_components: Iterable[Any] = ()) -> Any:
    """Load the estimator that `save` wrote. Nothing is unpickled.

    Args:
        directory: The model directory.
        custom_components: Your own classes and functions that the model uses, such as a classifier
            or a builder. A model directory only names them, and imports none that is not passed.

    Returns:
        A fitted `GraphClassifier` or `NeighborFeatures`.
    """
    return read_estimator(directory, (GraphClassifier, NeighborFeatures), custom_components)
