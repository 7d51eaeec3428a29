import pytest

from graphworth.evaluation.results import VersusMLP
from graphworth.evaluation.statistics import Gain
from graphworth.paper.published import PublishedScore
from graphworth.paper.summary import (
    BestModel,
    DatasetSummary,
    ModelSummary,
    ScoreSummary,
)


def _make_dataset_summary(gain, models=("gcn",)):
    gain = Gain(gain, gain - 0.1, gain + 0.1, 0.05, 0.5, ())
    mlp_test = VersusMLP(gain=gain, holm_p_value=0.25, unpaired_p_value=0.125)
    score = ScoreSummary(0.612, 0.021, PublishedScore(0.55, 0.02, 2), True)
    return DatasetSummary(
        distance="cosine",
        verdict="inconclusive",
        gain=gain,
        seconds=1234.5,
        best_without_graph=BestModel("linear", 0.612),
        paper_best=BestModel("sdgn", 0.55),
        models={name: ModelSummary(True, score, score, mlp_test) for name in models},
        warnings=(),
    )


@pytest.fixture
def make_dataset_summary():
    return _make_dataset_summary
