"""The five networks in PyTorch Geometric, and the two loops that graphworth is timed against.

The parity tests use the same networks as their oracle.
"""

import itertools

import torch
from sklearn.metrics import f1_score
from torch import nn
from torch_geometric.nn import GCNConv, GINConv, SAGEConv, SimpleConv


def make_perceptron(*widths):
    layers = [(nn.Linear(a, b), nn.ReLU()) for a, b in itertools.pairwise(widths)]
    return nn.Sequential(*list(itertools.chain(*layers))[:-1])


class MLP(nn.Module):
    def __init__(self, feature_count, hidden, layers, class_count, aggregation):
        super().__init__()
        self.body = make_perceptron(feature_count, *[hidden] * (layers + 1), class_count)

    def forward(self, x, edges):
        return self.body(x)


class SDGN(MLP):
    """The MLP on the mean of a row and its neighbours; `cached` takes that mean once."""

    def __init__(self, *shape, cached=False):
        super().__init__(*shape)
        self.mean = SimpleConv("mean", combine_root="self_loop")
        self.cached, self.aggregated = cached, None

    def forward(self, x, edges):
        if self.aggregated is None or not self.cached:
            self.aggregated = self.mean(x, edges)
        return self.body(self.aggregated)


class ConvolutionSequence(nn.Module):
    def forward(self, x, edges):
        for conv in self.convs[:-1]:
            x = conv(x, edges).relu()
        return self.convs[-1](x, edges)


class GCN(ConvolutionSequence):
    def __init__(self, feature_count, hidden, layers, class_count, aggregation, cached=False):
        super().__init__()
        pairs = itertools.pairwise([feature_count, *[hidden] * (layers - 1), class_count])
        self.convs = nn.ModuleList(GCNConv(a, b, cached=cached) for a, b in pairs)


class SAGE(ConvolutionSequence):
    def __init__(self, feature_count, hidden, layers, class_count, aggregation):
        super().__init__()
        pairs = itertools.pairwise([feature_count, *[hidden] * (layers - 1), class_count])
        self.convs = nn.ModuleList(SAGEConv(a, b, aggr=aggregation) for a, b in pairs)


class GIN(nn.Module):
    def __init__(self, feature_count, hidden, layers, class_count, aggregation):
        super().__init__()
        self.convs = nn.ModuleList(
            GINConv(
                make_perceptron(width, hidden, hidden), eps=1.0, train_eps=True, aggr=aggregation
            )
            for width in [feature_count, *[hidden] * (layers - 1)]
        )
        self.out = nn.Linear(layers * hidden, class_count)

    def forward(self, x, edges):
        outputs = []
        for conv in self.convs:
            x = conv(x, edges).relu()
            outputs.append(x)
        return self.out(torch.cat(outputs, dim=1))


NETWORKS = {"mlp": MLP, "sdgn": SDGN, "gcn": GCN, "gin": GIN, "sage": SAGE}


def run_usual_loop(network, x, edges, y, train, validation, epochs):
    """As in most tutorials: a second forward pass and scikit-learn's F1 each epoch."""
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    best_score, best_weights = -1.0, None
    for _ in range(epochs):
        network.train()
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(x, edges)[train], y[train]).backward()
        optimizer.step()
        network.eval()
        with torch.no_grad():
            predictions = network(x, edges)[validation].argmax(dim=1)
        score = f1_score(y[validation].cpu().numpy(), predictions.cpu().numpy(), average="macro")
        if score > best_score:
            best_score, best_weights = (
                score,
                {name: w.clone() for name, w in network.state_dict().items()},
            )
    return best_score, best_weights


def run_lean_loop(network, x, edges, y, train, validation, epochs):
    """One forward pass, fused Adam, and macro F1 in torch."""
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, fused=True)
    y_train, y_validation = y[train], y[validation]
    class_count = int(y.max()) + 1
    best_score, best_weights = -1.0, None
    for _ in range(epochs):
        optimizer.zero_grad()
        logits = network(x, edges)
        pairs = y_validation * class_count + logits.detach()[validation].argmax(dim=1)
        counts = torch.bincount(pairs, minlength=class_count**2).view(class_count, class_count)
        score = (2 * counts.diag() / (counts.sum(0) + counts.sum(1))).mean().item()
        if score > best_score:
            best_score, best_weights = score, [w.detach().clone() for w in network.parameters()]
        nn.functional.cross_entropy(logits[train], y_train).backward()
        optimizer.step()
    return best_score, best_weights
