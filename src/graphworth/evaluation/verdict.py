"""The verdict rule, and the verdict as a sentence."""

import math
from typing import NamedTuple

import numpy as np

from graphworth.evaluation.results import Controls, Verdict
from graphworth.evaluation.statistics import Gain
from graphworth.tasks.metrics import Metric
from graphworth.tasks.targets import Targets

POWER_FACTOR = 1.43  # (1.96 + 0.84) / 1.96: an interval this much narrower settles 80% of audits
MAX_RARE_FRACTION = 0.5  # of the mean class size


class Decision(NamedTuple):
    verdict: Verdict
    reason: str | None = None
    open_gain: Gain | None = None  # the interval that more rows must narrow, if there is one


class SampleSize(NamedTuple):
    row_count: int | None = None
    positive_count: int | None = None


def classify_interval(gain: Gain, margin: float) -> Verdict:
    if gain.high < 0 and gain.mean <= -margin:
        return "hurts"
    if gain.high < margin:
        return "no-gain"
    return "helps" if gain.low > 0 and gain.mean >= margin else "inconclusive"


def determine_verdict(
    gain: Gain,
    margin: float,
    *,
    auc_gain: Gain | None,
    beats_dummy: bool,
    controls: Controls | None = None,
    diverged_side: str | None = None,
    diverged_control: str | None = None,
) -> Decision:
    """`beats_dummy` is true if either side beats the dummy."""
    if diverged_side:
        return Decision(
            "inconclusive",
            f"In some fold every trial {diverged_side} diverged, so the sides cannot be compared. "
            "Lower the learning rate, or scale the input.",
        )
    verdict = classify_interval(gain, margin)
    if verdict in ("no-gain", "hurts"):
        if auc_gain and classify_interval(auc_gain, margin) == "helps":
            return Decision(
                "inconclusive",
                f"The graph ranks the rows better: ROC AUC rises by {format_interval(auc_gain)}. "
                "Repeat with --score roc_auc if ranking is what you need.",
            )
        if not beats_dummy:
            return Decision(
                "inconclusive", "Neither side beats the dummy baseline, so a tie says nothing."
            )
    if verdict == "helps" and diverged_control:
        return Decision(
            "inconclusive",
            f"The gain cannot be attributed to the graph: the control '{diverged_control}' "
            "diverged, or gave no probabilities, in some fold. A graph model must return finite "
            "probabilities on any graph, also on one without edges.",
        )
    if verdict == "helps" and controls:
        if controls.over_no_edges.low <= 0:
            return Decision(
                "inconclusive",
                "The gain may be the architecture's: against the same models with no edges it is "
                f"{format_interval(controls.over_no_edges)}.",
                controls.over_no_edges,
            )
        if controls.over_rewired.low <= 0:
            return Decision(
                "helps",
                "Degrees alone may carry the gain: against a random graph with the same degrees "
                f"it is {format_interval(controls.over_rewired)}.",
            )
    return Decision(verdict, None, gain if verdict == "inconclusive" else None)


def estimate_sample_size(gain: Gain | None, margin: float, targets: Targets) -> SampleSize:
    """About how many labelled rows would make the interval of `gain` conclusive.

    The width falls with the square root of the row count. A gain that is close to the margin is
    taken to be half a margin away from it, since no number of rows settles one that equals it.
    """
    if gain is None:
        return SampleSize()
    distance = gain.mean if gain.mean >= margin else max(margin - gain.mean, margin / 2)
    if not distance:
        return SampleSize()
    sizes = np.bincount(targets.labeled_values)
    factor = max(POWER_FACTOR * (gain.high - gain.mean) / distance, POWER_FACTOR) ** 2
    is_rare = sizes.min() < MAX_RARE_FRACTION * sizes.mean()
    return SampleSize(
        _round_up(factor * sizes.sum()), _round_up(factor * sizes.min()) if is_rare else None
    )


def _round_up(count: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(int(math.log10(count)) - 1, 0)
    return math.ceil(count / unit) * unit


def format_verdict(
    decision: Decision, gain: Gain, metric: Metric, margin: float, needed: SampleSize
) -> str:
    name, verdict = metric.label, decision.verdict
    improves, worsens = ("raises", "lowers") if metric.greater_is_better else ("lowers", "raises")
    if verdict == "helps":
        return f"The graph helps: it {improves} {name} by {gain.mean:.3f}."
    if verdict == "hurts":
        return f"The graph makes it worse: it {worsens} {name} by {-gain.mean:.3f}."
    if verdict == "no-gain":
        return f"The graph is not worth it: any gain in {name} is smaller than {margin:g}."
    if decision.reason:
        finding = "This audit cannot tell whether the graph helps."
    elif gain.low > 0:
        finding = f"The graph {improves} {name} by {gain.mean:.3f}, but perhaps not by {margin:g}."
    else:
        upper_bound = f"{gain.high:.3f} in {name}"
        finding = (
            f"There is no evidence of a gain, but one of up to {upper_bound} is not ruled out."
        )
    if needed.row_count is None:
        return finding
    positives = f", with {needed.positive_count:,} positives," if needed.positive_count else ""
    return f"{finding} About {needed.row_count:,} labelled rows{positives} would settle it."


def count_decimals(gain: Gain) -> int:
    """Enough that a narrow interval does not print as a point."""
    return 3 if gain.high - gain.low >= 0.002 else 4


def format_interval(gain: Gain) -> str:
    mean, low, high = (f"{v:+.{count_decimals(gain)}f}" for v in (gain.mean, gain.low, gain.high))
    return f"{mean} (95% interval {low} to {high})"
