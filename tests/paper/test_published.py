import pytest

from graphworth.datasets.catalog import DATASETS
from graphworth.paper.published import PublishedScore, load_published_scores


def test_table_1_matches_paper(shared):
    lines = (shared / "reference" / "paper.txt").read_text(encoding="utf-8").splitlines()
    for name in DATASETS:
        paper_row = next(line for line in lines if line.lower().startswith(f"{name}\t0."))
        values = [
            scale * value
            for scores in load_published_scores(name, "euclidean").values()
            for scale, score in zip((1, 100), scores.values(), strict=True)
            for value in (score.mean, score.std)
        ]
        assert values == pytest.approx(list(map(float, paper_row.replace("±", "").split()[1:])))


def test_lookup_by_distance():
    assert load_published_scores("adult", "euclidean")["gcn"]["macro_f1"].mean == 0.70
    assert load_published_scores("adult", "cosine")["gcn"]["macro_f1"].mean == 0.53
    assert load_published_scores("digits", "cosine") == {}


@pytest.mark.parametrize(
    ("std", "score", "expected"),
    [
        (0.02, 0.59, False),
        (0.02, 0.591, True),
        (0.02, 0.5, True),
        (0, 0.559, False),
        (0, 0.57, True),
    ],
)
def test_is_far_from(std, score, expected):
    assert PublishedScore(0.55, std, 2).is_far_from(score) is expected
