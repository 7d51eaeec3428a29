"""The area under the ROC curve."""

from typing import Any

from graphworth.tasks.metrics.confusion import compute_f1_gradient
from graphworth.tasks.metrics.metric import Metric, average_ratios


def compute_roc_auc(y_true: Any, probabilities: Any) -> Any:
    """The mean over classes of one class against the rest. A tie counts half."""
    xp = probabilities.__array_namespace__()
    is_negative = y_true.sum(axis=0) - y_true
    sorted_negatives = xp.sort(xp.where(is_negative > 0, probabilities, xp.inf), axis=1)
    doubled_ranks = xp.stack(
        [
            xp.searchsorted(negatives, scores, side="left")
            + xp.searchsorted(negatives, scores, side="right")
            for negatives, scores in zip(sorted_negatives, probabilities, strict=True)
        ]
    )
    pair_counts = y_true.sum(axis=1) * is_negative.sum(axis=1)
    return average_ratios((doubled_ranks * y_true).sum(axis=1) / 2, pair_counts)


ROC_AUC = Metric(
    name="roc_auc",
    label="ROC AUC",
    compute=compute_roc_auc,
    response="ranking",
    class_weight_exponent=0.5,
    compute_gradient=compute_f1_gradient,  # a ranking has no threshold of its own
)
