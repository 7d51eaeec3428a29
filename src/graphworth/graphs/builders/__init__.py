"""Builders of graphs from features. A new builder is one module and one entry in `BUILDERS`."""

from graphworth.graphs.builders.base import Builder
from graphworth.graphs.builders.forest import ForestBuilder
from graphworth.graphs.builders.gaussian import GaussianBuilder
from graphworth.graphs.builders.knn import KnnBuilder
from graphworth.graphs.builders.mutual import MutualKnnBuilder
from graphworth.graphs.builders.pca import PcaBuilder
from graphworth.graphs.builders.radius import RadiusBuilder

BUILDERS: dict[str, type[Builder]] = {
    "knn": KnnBuilder,
    "mutual": MutualKnnBuilder,
    "radius": RadiusBuilder,
    "gaussian": GaussianBuilder,
    "pca": PcaBuilder,
    "forest": ForestBuilder,
}
