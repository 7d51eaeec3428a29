"""The comparison of the levels with each other and with the controls, and of the graphs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphworth.evaluation.analysis.levels import LevelPrediction, predict_levels
from graphworth.evaluation.analysis.model_summaries import describe_settings, select_side
from graphworth.evaluation.analysis.scoring import Scorer
from graphworth.evaluation.plan import Plan
from graphworth.evaluation.recommendation import get_most_common_settings
from graphworth.evaluation.results import (
    LEVEL_NAMES,
    ComparisonResult,
    Controls,
    GraphResult,
    LevelResult,
    MemberResult,
)
from graphworth.evaluation.search import SearchResult
from graphworth.evaluation.statistics import FoldScores
from graphworth.evaluation.verdict import determine_verdict, estimate_sample_size, format_verdict
from graphworth.pipeline.folds import CONTROLS, Control
from graphworth.tasks.metrics.roc_auc import ROC_AUC

FoldControls = Mapping[Control, list[SearchResult]]


@dataclass(frozen=True)
class ModelComparison:
    """The searches of every fold under one label budget."""

    scorer: Scorer
    searches: list[list[SearchResult]]

    @property
    def plan(self) -> Plan:
        return self.scorer.plan

    @cached_property
    def levels(self) -> dict[int, list[LevelPrediction]]:
        """Each level's prediction in each fold."""
        folds = self._predict_with_graphs(set(self.plan.relations) - {self.plan.reference_graph})
        return {level: [fold[level] for fold in folds] for level in LEVEL_NAMES}

    def compare_sides(self, control_folds: Sequence[FoldControls] = ()) -> ComparisonResult:
        """`control_folds` has, for each fold, the graph members refitted on each control."""
        plan, scorer = self.plan, self.scorer
        baseline, with_features, with_graph = map(scorer.score_level, self.levels.values())
        gain, auc_gain = scorer.compute_gain(with_graph, baseline), None
        if len(scorer.list_scorable_folds(ROC_AUC)) > 1:
            aucs = [scorer.score_level(self.levels[level], ROC_AUC) for level in (3, 1)]
            auc_gain = scorer.compute_gain(aucs[0], aucs[1], ROC_AUC)
        diverged_controls = [
            name
            for name in CONTROLS
            if any(search.validation is None for fold in control_folds for search in fold[name])
        ]
        controls = None
        if control_folds and not diverged_controls:
            controls = self._compare_controls(control_folds, baseline, with_graph)
        diverged_sides = (
            name
            for name, uses_graph in [("without a graph", False), ("with a graph", True)]
            if any(s.validation is None for s in select_side(plan, self.searches, uses_graph))
        )
        dummy = scorer.score_dummy()
        decision = determine_verdict(
            gain,
            plan.margin,
            auc_gain=auc_gain,
            beats_dummy=any(scorer.compute_gain(s, dummy).low > 0 for s in (baseline, with_graph)),
            controls=controls,
            diverged_side=next(diverged_sides, None),
            diverged_control=next(iter(diverged_controls), None),
        )
        needed = estimate_sample_size(decision.open_gain, plan.margin, plan.dataset.targets)
        has_network = any(model.level == 3 for model in plan.models.values())
        return ComparisonResult(
            verdict=decision.verdict,
            sentence=format_verdict(decision, gain, plan.metric, plan.margin, needed),
            reason=decision.reason,
            gain=gain,
            network_gain=scorer.compute_gain(with_graph, with_features) if has_network else None,
            auc_gain=auc_gain,
            without_graph=baseline,
            with_graph=with_graph,
            constant_guess=dummy,
            controls=controls,
            labels_per_class=scorer.labels_per_class,
            rows_needed=needed.row_count,
            positives_needed=needed.positive_count,
        )

    def summarize_levels(self) -> dict[str, LevelResult]:
        """The ensemble of each level that adds a model."""
        if self.plan.protocol.selection == "best":
            return {}
        scores = {level: self.scorer.score_level(folds) for level, folds in self.levels.items()}
        return {
            LEVEL_NAMES[level]: LevelResult(
                **vars(scores[level]),
                gain=self.scorer.compute_gain(scores[level], scores[1]) if level > 1 else None,
                members=_summarize_members(self.levels[level]),
            )
            for level in sorted({model.level for model in self.plan.models.values()})
        }

    def summarize_graphs(self) -> dict[str, GraphResult]:
        plan, scorer = self.plan, self.scorer
        scores = {
            name: scorer.score_level(
                self.levels[3]
                if len(plan.relations) == 1
                else [fold[3] for fold in self._predict_with_graphs({name})]
            )
            for name in plan.relations
        }
        baseline, knn = scorer.score_level(self.levels[1]), scores.get("knn")
        selected = [search.trial for search in select_side(plan, self.searches, True)]
        return {
            name: GraphResult(
                **vars(scores[name]),
                relation=relation.to_dict(),
                reads=relation.describe_sources(plan.dataset.time is not None),
                competes=name != plan.reference_graph,
                gain=scorer.compute_gain(scores[name], baseline),
                gain_over_knn=scorer.compute_gain(scores[name], knn)
                if knn and name != "knn"
                else None,
                champion_folds=tuple(trial.fold for trial in selected if trial.graph == name),
            )
            for name, relation in plan.relations.items()
        }

    def _predict_with_graphs(self, names: set[str]) -> list[dict[int, LevelPrediction]]:
        return [
            predict_levels(self.plan, [s for s in fold if s.trial.graph in {None, *names}])
            for fold in self.searches
        ]

    def _compare_controls(
        self, control_folds: Sequence[FoldControls], baseline: FoldScores, with_graph: FoldScores
    ) -> Controls:
        """The weights are fitted again too, so the controls also get any gain from diversity."""
        scorer = self.scorer
        graph_free = [[s for s in fold if s.trial.graph is None] for fold in self.searches]
        pairs = list(zip(graph_free, control_folds, strict=True))
        no_edges, rewired = (
            scorer.score_level([predict_levels(self.plan, a + b[name])[3] for a, b in pairs])
            for name in CONTROLS
        )
        return Controls(
            over_no_edges=scorer.compute_gain(with_graph, no_edges),
            over_rewired=scorer.compute_gain(with_graph, rewired),
            rewired_over_no_graph=scorer.compute_gain(rewired, baseline),
        )


def _summarize_members(folds: Sequence[LevelPrediction]) -> tuple[MemberResult, ...]:
    """Each model that has weight in some fold, with its mean weight, the largest first."""
    selections = defaultdict(list)
    for search, weight in (member for fold in folds for member in fold.members if member[1]):
        selections[search.trial.model, search.trial.graph].append((search.trial, weight))
    members = [
        MemberResult(
            model=model,
            settings=get_most_common_settings(describe_settings(trial) for trial, _ in pairs),
            weight=sum(weight for _, weight in pairs) / len(folds),
        )
        for (model, _), pairs in selections.items()
    ]
    return tuple(sorted(members, key=lambda member: -member.weight))
