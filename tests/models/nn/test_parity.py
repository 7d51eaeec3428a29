"""From the same weights, each network gives PyTorch Geometric's logits and gradients."""

from functools import partial

import jax
import numpy as np
import pytest
from scipy import sparse

from graphworth.models.interface import TrainingConfig, ValidationConfig
from graphworth.models.network import NetworkInputs, pad_feature_count
from graphworth.models.registry import MODELS
from graphworth.models.training.batches import build_padded_batches
from graphworth.models.training.epochs import Objective

torch = pytest.importorskip("torch")
peers = pytest.importorskip("peers")


def get_peer_weights(name, peer):
    """The peer's parameters, in the structure of graphworth's weights."""

    def get_affine(module):
        return {"weight": module.weight, "bias": module.bias}

    if name == "gcn":
        return [{"weight": conv.lin.weight, "bias": conv.bias} for conv in peer.convs]
    if name == "sage":
        return [
            {"weight": c.lin_r.weight, "neighbors": c.lin_l.weight, "bias": c.lin_l.bias}
            for c in peer.convs
        ]
    if name == "gin":
        pairs = [
            (get_affine(c.nn[0]) | {"epsilon": c.eps}, get_affine(c.nn[2])) for c in peer.convs
        ]
        return [*(layer for pair in pairs for layer in pair), get_affine(peer.out)]
    return [get_affine(module) for module in peer.body[::2]]


def copy_weights(peer_weights, weights):
    jax.tree.map(lambda p, w: p.data.copy_(torch.tensor(w).reshape(p.shape)), peer_weights, weights)


def get_edge_index(graph):
    edges = graph.direct.tocoo()
    return torch.tensor(np.stack([edges.col, edges.row]), dtype=torch.long)


@pytest.mark.parametrize(
    ("name", "layers", "aggregation"),
    [("mlp", 2, "mean"), ("sdgn", 1, "mean"), ("gcn", 1, "mean"), ("gcn", 3, "mean")]
    + [
        (name, *rest) for name in ("gin", "sage") for rest in [(1, "mean"), (2, "mean"), (3, "sum")]
    ],
)
@pytest.mark.parametrize(
    "shape", [{"row_count": 2700}, {"feature_count": 64, "density": 0.03}], ids=["dense", "sparse"]
)
def test_logits_and_gradients(make_data, make_options, name, layers, aggregation, shape):
    data, network = make_data(**shape), MODELS[name].network
    nodes, train, (row_count, feature_count) = data.nodes, data.train_rows, data.nodes.x.shape
    assert pad_feature_count(feature_count) == feature_count
    assert data.is_sparse == ("density" in shape)
    options = make_options(hidden=16, layers=layers, aggregation=aggregation)
    rng = np.random.default_rng(1)
    weights = jax.tree.map(
        lambda w: (w + rng.normal(0, 0.05, w.shape)).astype(np.float32),
        network.init(rng, feature_count, options, 3),
    )

    peer = peers.NETWORKS[name](feature_count, 16, layers, 3, aggregation)
    peer_weights = get_peer_weights(name, peer)
    assert len(jax.tree.leaves(peer_weights)) == len(list(peer.parameters()))
    copy_weights(peer_weights, weights)
    x = torch.tensor(nodes.x.toarray() if sparse.issparse(nodes.x) else nodes.x)
    expected = peer(x, get_edge_index(nodes.graph))
    y = torch.tensor(nodes.targets.labeled_values)
    torch.nn.functional.cross_entropy(expected[train], y).backward()

    inputs = NetworkInputs.from_nodes(network, nodes, options, data.is_sparse)
    batches = build_padded_batches(inputs, data)
    objective = Objective(network.forward, data.task, ValidationConfig())
    step = jax.jit(jax.grad(objective.compute_loss, has_aux=True))
    tiles = [
        step(weights, *jax.tree.map(lambda part, i=i: part[i], (batches.tiles, batches.targets)))
        for i in range(len(batches.targets))
    ]
    gradients = jax.tree.map(lambda *parts: sum(parts), *(gradient for gradient, _ in tiles))
    batch_rows = np.r_[data.validation_rows, train]
    compiled_logits = np.hstack([logits for _, logits in tiles]).T[: len(batch_rows)]
    numpy_logits = network.forward(weights, inputs.make_batch(np.arange(row_count))).T

    assert_close = partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-5)
    assert_close(compiled_logits, expected.detach()[batch_rows])
    assert_close(numpy_logits, expected.detach())
    jax.tree.map(lambda g, p: assert_close(g, p.grad.reshape(g.shape)), gradients, peer_weights)


def test_gcn_edge_weights(make_data, make_options):
    nodes = make_data(is_weighted=True).nodes
    network, options = MODELS["gcn"].network, make_options(layers=1)
    weights = network.init(np.random.default_rng(0), 6, options, 3)
    conv = peers.GCNConv(6, 3)
    conv.lin.weight.data = torch.tensor(weights[0]["weight"])
    edge_weights = torch.tensor(nodes.graph.direct.tocoo().data).float()
    expected = conv(torch.tensor(nodes.x), get_edge_index(nodes.graph), edge_weights).detach()
    batch = NetworkInputs.from_nodes(network, nodes, options, False).make_batch(np.arange(120))
    np.testing.assert_allclose(network.forward(weights, batch).T, expected, atol=1e-5)


def test_training_matches_pytorch_adam(make_data, make_options):
    """Five steps of the compiled loop, on a fold whose validation loss falls at each."""
    data, options, model = make_data(2700), make_options(hidden=16, layers=1), MODELS["mlp"]
    nodes, train = data.nodes, data.train_rows
    peer = peers.MLP(6, 16, 1, 3, None)
    initial_weights = model.network.init(np.random.default_rng(7), 6, options, 3)
    copy_weights(get_peer_weights("mlp", peer), initial_weights)
    adam = torch.optim.Adam(peer.parameters(), lr=0.01, weight_decay=20 / len(train))
    x, y = torch.tensor(nodes.x), torch.tensor(nodes.targets.labeled_values)
    for _ in range(5):
        adam.zero_grad()
        torch.nn.functional.cross_entropy(peer(x, None)[train], y).backward()
        adam.step()
    fit = model.fit(data, options, TrainingConfig(epochs=5, penalty=20), 7)
    probabilities = model.predict(fit.parameters, data.task, nodes, np.arange(len(x)))
    np.testing.assert_allclose(probabilities, peer(x, None).detach().softmax(dim=1), atol=1e-4)
