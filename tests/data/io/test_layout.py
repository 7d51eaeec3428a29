import pytest

from graphworth.data import read_table


@pytest.mark.parametrize(
    "content, names",
    [
        ("colour,size\n" + "red,s\nblue,l\n" * 20, ("colour", "size")),
        ("red,s\nblue,l\n" * 20, ("0", "1")),
        ("2019,2020,kind\n" + "1.5,2,a\n3,4.5,b\n" * 20, ("2019", "2020", "kind")),
        ("0,1,2\n" + "1.5,2.5,0\n3.5,4.5,1\n" * 20, ("0", "1", "2")),
        ("0,1,1\n1,0,0\n" * 20, ("0", "1", "2")),
        ("0,1,1\n1,0,0\n" + "1,1,0\n" * 38, ("0", "1", "2")),
        ("0,1,0.5\n" + "0,2,1.5\n" * 39, ("0", "1", "2")),
        ("x,x,\n" + "1,2,3\n" * 40, ("x", "x.1", "Unnamed: 2")),
        ("from to\n" + "1 2\n" * 40, ("from", "to")),
        ("source,target\n" + "ann,bob\nbob,cy\n" * 20, ("source", "target")),
        ("?,?,a\n" + "1,2,a\n" * 39, ("0", "1", "2")),
        ("ann,,,,b\n" + "bob,1,2,3,a\nann,1,2,3,b\nann,3,2,1,a\n" * 13, tuple("01234")),
    ],
)
def test_header_detection(tmp_path, content, names):
    (tmp_path / "t.csv").write_text(content)
    table = read_table(tmp_path / "t.csv")
    assert (table.names, len(table)) == (names, 40)


def test_total_level_is_not_footnote(load_table):
    assert len(load_table("surgery,age,y\n" + "Partial,50,0\nTotal,61,1\n" * 10).targets) == 20
