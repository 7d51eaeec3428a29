"""Variants of a CSV file give the same dataset, or an error that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest

from graphworth.data import read_table
from graphworth.exceptions import InputError

HEADER = ["age", "income", "town", "y"]
TOWNS = ["Besançon", "New York", "Zürich"]
ROWS = [
    [None if i % 9 == 4 else 20 + i * 7 % 31, 900.25 + i * i * 13, TOWNS[i % 3], "ab"[i % 4 // 2]]
    for i in range(40)
]


def make_csv(
    sep=",", missing_token="", format_income=str, header=HEADER, pad="", index=False, **dialect
):
    rows = [
        [missing_token if age is None else age, format_income(income), town, y]
        for age, income, town, y in ROWS
    ]
    rows = [[i, *row] for i, row in enumerate(rows, 1)] if index else rows
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=sep, lineterminator="\n", **dialect)
    writer.writerows([f"{pad}{c}{pad}" for c in row] for row in [header, *rows] if row)
    return buffer.getvalue()


def format_european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


CLEAN_CSV = make_csv()
VARIANTS = {
    "clean": CLEAN_CSV,
    "semicolons": make_csv(";"),
    "tabs": make_csv("\t"),
    "pipes": make_csv("|"),
    "spaces": make_csv(" ", missing_token="NA"),
    "aligned": make_csv(" ", missing_token="NA", quoting=csv.QUOTE_ALL).replace('" "', '"    "'),
    "decimal commas": make_csv(";", format_income=lambda value: str(value).replace(".", ",")),
    "quoted decimal commas": make_csv(format_income=lambda value: str(value).replace(".", ",")),
    "thousands": make_csv(format_income="{:,}".format),
    "european thousands": make_csv(";", format_income=format_european),
    "spaced thousands": make_csv(
        ";", format_income=lambda value: format_european(value).replace(".", "\xa0")
    ),
    "currency": make_csv(format_income="${:,}".format),
    "exponents": make_csv(format_income="{:.8E}".format),
    "byte-order mark": CLEAN_CSV.encode("utf-8-sig"),
    "utf-16": make_csv("\t").encode("utf-16"),
    "windows-1252": CLEAN_CSV.encode("cp1252"),
    "crlf": CLEAN_CSV.replace("\n", "\r\n"),
    "cr": CLEAN_CSV.replace("\n", "\r"),
    "quotes": make_csv(quoting=csv.QUOTE_ALL),
    "single quotes": make_csv(quoting=csv.QUOTE_ALL, quotechar="'"),
    "padding": make_csv(pad=" "),
    "blank rows": "\n" + CLEAN_CSV.replace("b\n", "b\n\n,,,\n"),
    "title": "Customers of 2024\n\n" + CLEAN_CSV,
    "padded title": "Customers,,,\n,,,\n" + CLEAN_CSV,
    "title with commas": "Exported by Ann, Monday, noon\n" + CLEAN_CSV,
    "excel's sep line": "sep=;\n" + make_csv(";"),
    "comments": "# exported\n" + CLEAN_CSV.replace("b\n", "b\n# checked\n", 1),
    "footnote": CLEAN_CSV + "\nSource: our own survey\n",
    "totals": CLEAN_CSV + "Total,99999,,\n",
    "units": CLEAN_CSV.replace("\n", "\nyears,EUR,,\n", 1),
    "repeated header": CLEAN_CSV.replace("b\n", "b\nage,income,town,y\n", 1),
    "separator ends each line": CLEAN_CSV.replace("\n", ",\n"),
    "separator ends each row": CLEAN_CSV.replace("a\n", "a,\n").replace("b\n", "b,\n"),
    "pandas index": make_csv(header=["", *HEADER], index=True),
    "r row names": make_csv(index=True),
    **{
        f"missing {missing_token!r}": make_csv(missing_token=missing_token)
        for missing_token in (" ", "NA", "?", "n/a", "NULL", "#N/A", "-")
    },
}


def assert_expected_values(dataset):
    numbers = np.array([row[:2] for row in ROWS], dtype=float)
    np.testing.assert_array_equal(dataset.features.numeric, numbers)
    assert dataset.schema.columns[-1].levels == ("besançon", "new york", "zürich")
    assert dataset.features.categorical.tolist() == [[i % 3] for i in range(40)]
    assert [dataset.classes[code] for code in dataset.targets.to_codes()] == [
        row[3] for row in ROWS
    ]


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_equals_clean_csv(load_table, variant):
    dataset = load_table(VARIANTS[variant])
    assert_expected_values(dataset)
    assert dataset.compute_fingerprint() == load_table(CLEAN_CSV).compute_fingerprint()


def test_target_by_position_or_case(load_table):
    assert_expected_values(load_table(make_csv(header=None), target=-1))
    assert_expected_values(load_table(CLEAN_CSV, target="Y"))


@pytest.mark.parametrize("suffix, module", [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(load_table, suffix, module):
    compressed = module.compress(CLEAN_CSV.encode())
    assert_expected_values(load_table(compressed, f"t.csv.{suffix}"))
    with pytest.raises(InputError, match="complete"):
        load_table(compressed[:-20], f"t.csv.{suffix}")


def test_zip(load_table, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("data/t.csv", CLEAN_CSV)
    assert_expected_values(load_table(tmp_path / "t.zip"))


def test_reader_options(load_table):
    assert_expected_values(
        load_table(make_csv("~", missing_token="-999"), separator="~", missing=-999)
    )
    assert_expected_values(load_table(CLEAN_CSV.encode("cp850"), encoding="cp850"))
    assert_expected_values(load_table("a,b,c,d\n" + CLEAN_CSV, skip_rows=1))


@pytest.mark.parametrize("line", [2, 7, 41])
@pytest.mark.parametrize("row", ["31,5.5,a", "31,5.5,Bern,a,extra", "31", '31,5.5,Bern,"a'])
def test_ragged_row_line_number(load_table, line, row):
    lines = CLEAN_CSV.splitlines()
    lines[line - 1] = row
    with pytest.raises(InputError, match=f"line {line} "):
        load_table("\n".join(lines))


def test_line_number_with_multiline_cells(load_table):
    body = '1.5,"two\nlines",a\n\n' * 1500
    with pytest.raises(InputError, match="line 4502 "):
        load_table(f"x,note,y\n{body}1,b\n{body}")


def test_infer_type_from_whole_column(load_table):
    body = "".join(f"{i % 50},{i % 3}\n" for i in range(30_000))
    assert load_table(f"x,y\n{body}1.5,0\n").features.numeric[-1, 0] == 1.5
    with pytest.raises(InputError, match=r"row 30,001 has 'broken'.*--missing"):
        load_table(f"x,y\n{body}broken,0\n")


@pytest.mark.parametrize("separator", ",.")
def test_ambiguous_decimal_separator(load_table, separator):
    content = f"x;y\n1{separator}234;a\n950;b\n12{separator}500;a\n"
    with pytest.raises(InputError, match="--decimal"):
        load_table(content)
    other_separator = ",.".replace(separator, "")
    assert load_table(content, decimal=separator).features.numeric[:, 0].tolist() == [
        1.234,
        950,
        12.5,
    ]
    assert load_table(content, decimal=other_separator).features.numeric[:, 0].tolist() == [
        1234,
        950,
        12500,
    ]


@pytest.mark.parametrize("seed", range(15))
def test_dialect_round_trip(tmp_path, seed):
    rng = np.random.default_rng(seed)
    fragments = ["a", "é", "B c", ",", ";", '"', "'", "\n", "|", "7", "\t", "\\"]
    rows = [
        [str(rng.normal()), *(f"<{''.join(rng.choice(fragments, 2))}>" for _ in range(2))]
        for _ in range(rng.integers(20, 60))
    ]
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=",;\t|"[seed % 4]).writerows([["x", "p", "q"], *rows])
    assert read_table(tmp_path / "t.csv").frame.rows() == list(map(tuple, rows))


@pytest.mark.parametrize(
    "content, options, message",
    [
        ("", {}, "no rows"),
        ("x,y\n", {}, "no rows"),
        (bytes(range(256)) * 9, {}, "--encoding"),
        (CLEAN_CSV, {"encoding": "klingon"}, "--encoding"),
        (CLEAN_CSV, {"encoding": "ascii"}, "--encoding"),
        (CLEAN_CSV, {"target": "incme"}, "Did you mean 'income'"),
        (CLEAN_CSV, {"target": None}, "--target"),
        (CLEAN_CSV, {"drop": "y"}, "--target and to --drop"),
        (CLEAN_CSV, {"name": "t.pkl"}, "not read"),
        (CLEAN_CSV, {"name": "t.parquet"}, "cannot be read"),
        (CLEAN_CSV, {"name": "t.xlsx"}, "cannot be opened"),
        (CLEAN_CSV, {"name": "t.arff"}, "@attribute"),
        (CLEAN_CSV, {"name": "t.npz"}, "damaged"),
        (make_csv(header=None), {}, "no header"),
    ],
    ids=range(14),
)
def test_invalid_input_messages(load_table, content, options, message):
    with pytest.raises(InputError, match=message):
        load_table(content, **options)


@pytest.mark.parametrize(
    "encoding, towns", [("cp1251", ("Казань", "Москва")), ("cp932", ("大阪", "東京"))]
)
def test_windows_code_pages(load_table, encoding, towns):
    content = "x,y\n" + "".join(f"{i}.5,{towns[i % 2]}\n" for i in range(30))
    assert load_table(content.encode(encoding), encoding=encoding).classes == towns
