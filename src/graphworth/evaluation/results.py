"""An audit's result, which the terminal, the report and result.json all show.

The field names are the keys of result.json, and so are public.
"""

from dataclasses import dataclass
from typing import Any, Literal

from graphworth.data.dataset import SplitMethod
from graphworth.evaluation.statistics import FoldScores, Gain
from graphworth.utils.versions import FORMAT_VERSION

Verdict = Literal["helps", "no-gain", "hurts", "inconclusive"]
LEVEL_NAMES = {1: "baseline", 2: "graph_features", 3: "graph_networks"}
LEVEL_LABELS = {
    "baseline": "without a graph",
    "graph_features": "with graph features",
    "graph_networks": "with graph networks",
}


@dataclass(frozen=True, kw_only=True)
class Controls:
    """The side with a graph against itself refitted without edges and with random ones."""

    over_no_edges: Gain
    over_rewired: Gain
    rewired_over_no_graph: Gain


@dataclass(frozen=True, kw_only=True)
class ComparisonResult:
    """The two sides compared, with all labels or under one label budget."""

    verdict: Verdict
    sentence: str
    reason: str | None  # what qualifies the verdict, or why it is not what the gain alone says
    gain: Gain
    network_gain: Gain | None = None  # level 3 less level 2; None if no network was tried
    auc_gain: Gain | None  # None when fewer than two folds test more than one class
    without_graph: FoldScores
    with_graph: FoldScores
    constant_guess: FoldScores
    controls: Controls | None
    labels_per_class: int | None
    rows_needed: int | None = None  # about how many labelled rows would settle an `inconclusive`
    positives_needed: int | None = None  # the rows of the smallest class among them, if it is rare


@dataclass(frozen=True, kw_only=True)
class MemberResult:
    """A model of an ensemble, with its most often selected settings and graph."""

    model: str
    settings: dict[str, Any]
    weight: float  # its fraction of the ensemble, averaged over the folds


@dataclass(frozen=True)
class LevelResult(FoldScores):
    """The ensemble of one level."""

    gain: Gain | None  # over the baseline; None for the baseline itself
    members: tuple[MemberResult, ...]


@dataclass(frozen=True, kw_only=True)
class VersusMLP:
    """A graph model against the MLP, by the corrected paired test and the paper's unpaired one."""

    gain: Gain
    holm_p_value: float
    unpaired_p_value: float


@dataclass(frozen=True, kw_only=True)
class TrialSummary:
    """One point of a model's grid, and its validation score in each fold."""

    settings: dict[str, Any]
    validation: tuple[float | None, ...]  # None where the trial diverged


@dataclass(frozen=True)
class ModelResult(FoldScores):
    """A model's test score in each fold, with the settings that the validation rows chose."""

    uses_graph: bool
    chosen: tuple[dict[str, Any], ...]
    champion_folds: tuple[int, ...]  # where it was its side's best single model on validation rows
    scores: dict[str, FoldScores]  # every score that is defined, whichever one the audit used
    class_f1: dict[str, float]
    versus_mlp: VersusMLP | None
    tried: tuple[TrialSummary, ...]


@dataclass(frozen=True)
class GraphResult(FoldScores):
    """The side with a graph, given this graph alone."""

    relation: dict[str, Any] | None  # `Relation.to_dict`; None in format 1
    reads: str  # which rows can be a held-out row's neighbours
    competes: bool  # False for a k-NN graph that is only a reference
    gain: Gain
    gain_over_knn: Gain | None
    champion_folds: tuple[int, ...]


def format_graph_label(name: str, graph: GraphResult) -> str:
    return name if graph.competes else f"{name} (reference)"


@dataclass(frozen=True, kw_only=True)
class RunMetadata:
    """What is needed to repeat the audit."""

    command: str | None  # None when the table or a model came from Python
    source: str | None  # the table's path or built-in name
    seed: int
    protocol: dict[str, Any]
    distance: str
    recall: float | None  # the lowest of any fold's neighbour search; None if all were exact
    test_to_train: float
    data_hash: str
    trials: dict[str, int]  # how many finished, were pruned and diverged
    versions: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class AuditResult(ComparisonResult):
    """The comparison under the largest label budget, and everything that led to it."""

    format: int = FORMAT_VERSION
    task: str
    score: str
    margin: float
    data: dict[str, Any]
    split: SplitMethod | None  # None in format 1
    levels: dict[str, LevelResult]  # empty if single models were compared
    models: dict[str, ModelResult]
    graphs: dict[str, GraphResult]
    best_graph: str | None  # the graph selected in most folds, if the verdict is `helps`
    budgets: tuple[ComparisonResult, ...]
    diagnosis: dict[str, Any] | None
    method: RunMetadata
    warnings: tuple[str, ...]
