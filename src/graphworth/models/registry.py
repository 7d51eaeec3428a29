"""The model registry. A new model is one module and one entry here."""

from graphworth.models import extra_trees, kernel, linear, neighbor_vote, trees
from graphworth.models.nn import embedding_mlp, gcn, gin, mlp, sage

MODELS = {
    model.name: model
    for model in (
        linear.LINEAR,
        mlp.MLP,
        embedding_mlp.EMBEDDING_MLP,
        trees.TREES,
        trees.SHALLOW_TREES,
        trees.DEEP_TREES,
        extra_trees.EXTRA_TREES,
        kernel.KERNEL,
        neighbor_vote.NEIGHBOR_VOTE,
        mlp.SDGN,
        gcn.GCN,
        gin.GIN,
        sage.SAGE,
        linear.GRAPH_LINEAR,
        trees.GRAPH_TREES,
    )
}
HYPERPARAMETERS = {
    name: parameter
    for model in MODELS.values()
    for name, parameter in model.search_parameters.items()
}
