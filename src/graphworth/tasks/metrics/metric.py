"""The description of a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A score of predictions.

    Attributes:
        name: The value of `--score`.
        label: The name in reports.
        compute: Maps one-hot labels and probabilities, both of shape (class_count, row_count), to
            the score. A column of zeros in the labels is a row to ignore. It also runs inside the
            compiled training loop, so it may use only operations common to NumPy and JAX.
        response: What it uses of a prediction. A ranking needs two classes among the rows.
        greater_is_better: The direction.
        default_margin: The smallest gain that is worth a graph, unless the user gives one.
        class_weight_exponent: Training weights a class by its frequency to minus this power.
        compute_gradient: Maps each class's true positives, actual rows and predicted rows to the
            derivatives in the first and the last of those. An ensemble's thresholds follow it.
    """

    name: str
    label: str
    compute: Callable[[Any, Any], Any]
    response: Literal["class", "ranking", "probability"]
    greater_is_better: bool = True
    default_margin: float = 0.01
    class_weight_exponent: float = 0.0
    compute_gradient: Callable[[Any, Any, Any], tuple[Any, Any]] | None = None

    @property
    def sign(self) -> int:
        """The factor that makes more of a score better."""
        return 1 if self.greater_is_better else -1

    def to_error(self, score: Any) -> Any:
        """A non-negative value that is better when lower."""
        return 1 - score if self.greater_is_better else score


def average_ratios(numerators: Any, counts: Any) -> Any:
    """The mean of `numerators / counts` over the classes whose count is not 0."""
    return (numerators / counts.clip(1)).sum() / (counts > 0).sum().clip(1)
