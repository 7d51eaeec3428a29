"""The metric registry. A new metric is one module and one entry here."""

from graphworth.exceptions import require_known
from graphworth.tasks.metrics import confusion, roc_auc
from graphworth.tasks.metrics.metric import Metric

METRICS = {
    metric.name: metric
    for metric in (
        confusion.MACRO_F1,
        confusion.ACCURACY,
        confusion.BALANCED_ACCURACY,
        roc_auc.ROC_AUC,
    )
}


def get_metric(name: str) -> Metric:
    require_known(name, METRICS, "score")
    return METRICS[name]
