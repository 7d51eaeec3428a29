"""The model that an audit recommends: the report names it, and `best_estimator` fits it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from graphworth.evaluation.results import LEVEL_NAMES, AuditResult, MemberResult
from graphworth.evaluation.verdict import classify_interval
from graphworth.tasks.metrics import get_metric

MIN_MEMBER_WEIGHT = 0.01


@dataclass(frozen=True)
class Recommendation:
    """`level` is None, and there is one member, if the audit compared single models."""

    level: str | None
    members: tuple[MemberResult, ...]

    @property
    def graphs(self) -> list[str]:
        """The members' graphs, that of the largest weight first."""
        return list(
            dict.fromkeys(m.settings["graph"] for m in self.members if "graph" in m.settings)
        )


def recommend_ensemble(audit: AuditResult, level: str | None = None) -> Recommendation:
    """The ensemble of `level`; by default the lowest level that has the gain."""
    if not audit.levels:
        return Recommendation(None, (recommend_model(audit, audit.verdict == "helps"),))
    level = level or _select_level(audit)
    members = audit.levels[level].members
    # A graph that is of no use by itself is not worth keeping available beside one that helps.
    useless = {
        name
        for name, graph in audit.graphs.items()
        if audit.best_graph not in (None, name) and graph.gain.mean < audit.margin
    }
    kept = tuple(
        member
        for member in members
        if member.weight >= MIN_MEMBER_WEIGHT and member.settings.get("graph") not in useless
    )
    # A table without any signal gives no model a weight.
    return Recommendation(level, kept or (recommend_model(audit, False),))


def recommend_model(audit: AuditResult, uses_graph: bool) -> MemberResult:
    """The single model that validation rows selected most often on one side."""
    sign = get_metric(audit.score).sign
    side = {name: model for name, model in audit.models.items() if model.uses_graph == uses_graph}
    name = max(side, key=lambda name: (len(side[name].champion_folds), sign * side[name].mean))
    best = side[name]
    settings = get_most_common_settings(best.chosen[fold] for fold in best.champion_folds)
    return MemberResult(model=name, settings=settings, weight=1.0)


def _select_level(audit: AuditResult) -> str:
    baseline, features, networks = LEVEL_NAMES.values()
    if audit.verdict != "helps":
        return baseline
    if audit.network_gain is None:
        return features
    gain = audit.levels[features].gain if features in audit.levels else None
    suffices = gain is not None and classify_interval(gain, audit.margin) == "helps"
    return features if suffices and audit.network_gain.mean < audit.margin else networks


def get_most_common_settings(selections: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """The most common combination, since a mix of the most common values was never scored."""
    return dict(Counter(tuple(settings.items()) for settings in selections).most_common(1)[0][0])
