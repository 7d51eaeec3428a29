"""Tables 1 (Euclidean) and 5 (cosine) of the paper, as printed.

F. Errica, "On Class Distributions Induced by Nearest Neighbor Graphs for Node Classification of
Tabular Data", NeurIPS 2023. Its F1 is macro F1.
"""

import csv
from dataclasses import dataclass
from importlib.resources import files

CITATION = "F. Errica, NeurIPS 2023, Tables 1 and 5"


@dataclass(frozen=True)
class PublishedScore:
    """A mean and standard deviation over 10 folds, in [0, 1], published to `decimals` digits."""

    mean: float
    std: float
    decimals: int

    def is_far_from(self, score: float) -> bool:
        """Whether `score` is more than two standard deviations from the mean.

        A standard deviation printed as 0.00 counts as 0.005, its upper bound before rounding.
        """
        return abs(score - self.mean) > 2 * max(self.std, 0.5 * 10**-self.decimals) + 1e-12


def load_published_scores(dataset: str, distance: str) -> dict[str, dict[str, PublishedScore]]:
    """Return the scores by model, then by metric; empty for a data set that is not in the paper."""
    lines = files("graphworth.paper").joinpath("published.csv").read_text("utf-8").splitlines()
    scores: dict[str, dict[str, PublishedScore]] = {}
    for row in csv.DictReader(lines):
        if (row["dataset"], row["distance"]) == (dataset, distance):
            mean, std = (
                round(float(row[c]) / 100, 3) for c in ("accuracy_percent", "accuracy_std")
            )
            scores[row["model"]] = {
                "macro_f1": PublishedScore(float(row["f1"]), float(row["f1_std"]), decimals=2),
                "accuracy": PublishedScore(mean, std, decimals=3),
            }
    return scores
