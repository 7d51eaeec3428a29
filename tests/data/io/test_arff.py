import numpy as np
import pytest

from graphworth.exceptions import InputError

ARFF = """% a comment
@RELATION r
@attribute 'größe cm' NUMERIC
@attribute grade {3,1,2}
@attribute note string
@attribute day date "yyyy-MM-dd"
@attribute y {no,'yes, sir'}
@DATA
1.5, 1, 'it\\'s', 2024-01-05, 'yes, sir'
?,2,"a, b",2024-01-06,no
{2 "a, b", 3 2024-01-07}
"""


def test_quotes_dates_and_sparse_rows(load_table):
    dataset = load_table(ARFF, "t.arff")
    np.testing.assert_array_equal(dataset.features.numeric[:, 0], [1.5, np.nan, 0])
    assert (dataset.schema.numeric, dataset.schema.dates) == (("größe cm",), ("day",))
    assert [c.levels for c in dataset.schema.columns[1:]] == [("1", "2", "3"), ("a, b", "it's")]
    assert dataset.features.categorical.tolist() == [[0, 1], [1, 0], [2, 0]]
    assert (dataset.classes, dataset.targets.to_codes().tolist()) == (("no", "yes, sir"), [1, 0, 0])
    with pytest.raises(InputError, match="line 12 "):
        load_table(ARFF + "1,2\n", "t.arff")


@pytest.mark.parametrize(
    "row",
    [
        "2,'a b',yes % checked, it's {2}",
        "2,'a b',yes%checked",
        "2,'a b',yes,{0.5}",
        "2,'a b',yes {5} % checked",
        "2,'a b',yes,",
        "2\t'a b'\tyes",
        '2 "a b" "yes"',
        "2,a b,yes % checked",
        "{0 2, 1 'a b', 2 yes}, {3} % 0 9",
    ],
)
def test_weka_row_syntax(load_table, row):
    header = "@relation r\n@attribute x real % cm\n@attribute t string\n@attribute y {no,yes} % c\n"
    dataset = load_table(f"{header}@data\n{row}\n1,'5% {{1}}',yes\n{{1 c}}\n", "t.arff")
    assert (dataset.classes, dataset.targets.to_codes().tolist()) == (("no", "yes"), [1, 1, 0])
    assert dataset.features.numeric[:, 0].tolist() == [2, 1, 0]
    assert dataset.schema.columns[1].levels == ("5% {1}", "a b", "c")
    has_weight = "{" in row.partition("%")[0]
    assert has_weight == ("Instance weights (1 row) are ignored." in dataset.warnings)
