"""Parsing of cells as numbers, keys and category levels."""

import numpy as np
import polars as pl

from graphworth.exceptions import InputError

_PADDING_CHARACTERS = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
NULL_TOKENS = ["", "?", "nan", "null", "<na>", "nat", "\\n", "#n/a"]
NULL_TOKENS += ["#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"]
NOT_AVAILABLE_TOKENS = ["na", "n/a", "n.a.", "n.a"]
# These can be valid levels of a text column, but are missing values among numbers or dates.
DASH_TOKENS = ["-", "--", "---", "\u2013", "\u2014", ".", ".."]
MISSING_TOKENS = [*NULL_TOKENS, *NOT_AVAILABLE_TOKENS, *DASH_TOKENS]
MISSING_TOKENS += ["none", "nil", "missing", "unknown"]

# Full-width digits and signs, and the Unicode minus sign.
_ASCII_EQUIVALENTS = {chr(0xFEE0 + ord(sign)): sign for sign in "0123456789.,+-"} | {"\u2212": "-"}
_THOUSANDS_SEPARATORS = {".": ",", ",": "."}
_CURRENCY = r"(?:(?:R|US|A|C)?\p{Sc}|EUR|USD|GBP|CHF)"
_CURRENCY_SYMBOLS = {"EUR": "€", "GBP": "£", "USD": "$", "US$": "$"}
_UNIT = r"^(.*\d)(?:\s+(\p{L}[\p{L}/²³]*)|\s*([\p{Ll}°][\p{L}/²³]*))$"


def strip_cells(text: pl.Series) -> pl.Series:
    """Remove the padding around each cell, and set the empty cells to null."""
    text = text.str.strip_chars(_PADDING_CHARACTERS)
    return text.set((text == "").fill_null(False), None)


def mask_tokens(column: pl.Series, tokens: list[str]) -> pl.Series:
    """Cast `column` to text, with null where the lower-case cell is one of `tokens`."""
    text = column.cast(pl.String)
    return text.set(text.str.to_lowercase().is_in(tokens).fill_null(False), None)


def _strip_formatting(text: pl.Series) -> pl.Series:
    """Remove currencies, percent signs and digit spacing, and write a leading ASCII minus."""
    return (
        text.str.replace_many(_ASCII_EQUIVALENTS)
        .str.replace(r'^="(.*)"$|^\'(.*)$', "${1}${2}")
        .str.replace(r"^\((.*)\)$", "-${1}")
        .str.replace(rf"^([+-]?){_CURRENCY}\s*", "${1}")
        .str.replace(rf"\s*(?:%|{_CURRENCY})$", "")
        .str.replace_all(r"[\s'\u2019](\d{3})\b", "${1}")
        .str.replace(r"^([\d.,]+)-$", "-${1}")
    )


def _parse_with_separator(stripped: pl.Series, decimal: str) -> pl.Series:
    """Parse the cells that are valid with the separator `decimal`; the others become null."""
    thousands = _THOUSANDS_SEPARATORS[decimal]
    pattern = rf"^[+-]?[1-9]\d{{0,2}}([{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}"
    pattern += rf"([{decimal}]\d*)?$"
    is_valid = stripped.str.contains(pattern) | ~stripped.str.contains(thousands, literal=True)
    canonical = stripped.str.replace_all(thousands, "", literal=True)
    canonical = canonical.str.replace(",", ".", literal=True)
    return canonical.cast(pl.Float64, strict=False).set(~is_valid.fill_null(True), None)


def detect_decimal_separator(frame: pl.DataFrame) -> str | None:
    """Return the decimal separator that parses more cells of a sample, or None on a tie."""
    text = pl.DataFrame([column for column in frame if column.dtype == pl.String])
    if text.is_empty():
        return None
    # Indexing is much faster than `gather_every` on a wide frame.
    sample = text[np.arange(0, frame.height, max(1, frame.height * frame.width // 20_000))]
    stripped = _strip_formatting(pl.concat(sample.get_columns(), rechunk=True))
    point_count, comma_count = (_parse_with_separator(stripped, sep).count() for sep in ".,")
    return None if point_count == comma_count else "." if point_count > comma_count else ","


def parse_numbers(column: pl.Series, decimal: str | None) -> tuple[np.ndarray, pl.Series]:
    """Parse a column as numbers, allowing thousands separators, currencies and one common unit.

    Args:
        column: Cells of any type, shape (row_count,).
        decimal: The table's decimal separator, or None if it is unknown.

    Returns:
        Float64 of shape (row_count,), with NaN where there is no finite number; and the unparsed
        cells, which are neither numbers nor missing.
    """
    unparsed = pl.Series(dtype=pl.String)
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        numbers = column.cast(pl.Float64)
    else:
        text = column.cast(pl.String)
        numbers = text.cast(pl.Float64, strict=False)
        has_failures = numbers.null_count() > text.null_count()
        if has_failures or (decimal == "," and text.str.contains(".", literal=True).any()):
            # With a decimal point, only the cells that the cast rejected need parsing.
            remaining = text.filter(numbers.is_null()) if decimal == "." else text
            tokens = mask_tokens(remaining.unique(), MISSING_TOKENS).drop_nulls()
            has_one_unit = not numbers.count() and len(extract_units(tokens)) == 1
            unitless = tokens.str.replace(_UNIT, "${1}") if has_one_unit else tokens
            parsed = _parse_tokens(unitless, decimal)
            if len(parsed):
                mapped = text.replace_strict(tokens, parsed, default=None)
                numbers = mapped.fill_null(numbers) if decimal == "." else mapped
            unparsed = text.filter(text.is_in(tokens.filter(parsed.is_null()).implode()))
    values = numbers.to_numpy()
    # Adding zero turns -0.0 into 0.0, so that equal numbers have equal bits.
    return np.where(np.isfinite(values), values + 0.0, np.nan), unparsed


def extract_units(text: pl.Series) -> list[str]:
    """Return the sorted units of cells like `39.1 mm`, or [] unless every cell has one."""
    if text.is_empty() or not text.str.contains(r"^[+\-\u2212]?[\d.,]+\D+$").all():
        return []
    units = text.str.replace(_UNIT, "${2}${3}")
    return [] if units.str.contains(r"\d").any() else units.unique().sort().to_list()


def extract_column_units(column: pl.Series) -> tuple[str, ...]:
    """Return the units, currencies and percent signs that `parse_numbers` removes."""
    if column.dtype.is_numeric():
        return ()
    text = column.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return ()
    tokens = mask_tokens(text.filter(numbers.is_null()).unique(), MISSING_TOKENS).drop_nulls()
    symbols = tokens.str.extract(f"(%|{_CURRENCY})").drop_nulls().replace(_CURRENCY_SYMBOLS)
    return tuple(symbols.unique().sort().to_list() or extract_units(tokens))


def _parse_tokens(tokens: pl.Series, decimal: str | None) -> pl.Series:
    lower = tokens.str.to_lowercase()
    if lower.is_in(["true", "false"]).all():
        return (lower == "true").cast(pl.Float64)
    stripped = _strip_formatting(tokens)
    primary = _parse_with_separator(stripped, decimal or ".")
    alternative = _parse_with_separator(stripped, _THOUSANDS_SEPARATORS[decimal or "."])
    if decimal is None and not primary.has_nulls() and not alternative.has_nulls():
        ambiguous = tokens.filter(primary != alternative)
        if ambiguous.str.contains(",").any():
            raise make_decimal_error(tokens.name, str(ambiguous.min()))
    return alternative if alternative.count() > primary.count() else primary


def make_decimal_error(name: str, cell: str) -> InputError:
    """Build the error for a number like 1,234 whose decimal separator cannot be detected."""
    return InputError(
        f"In column '{name}', '{cell}' may have a decimal or a thousands separator. "
        "Specify the decimal separator with --decimal ',' or --decimal '.'."
    )


def require_numbers(column: pl.Series, decimal: str | None) -> np.ndarray:
    """Call `parse_numbers`, and raise `InputError` if any cell is unparsed."""
    values, unparsed = parse_numbers(column, decimal)
    if len(unparsed):
        token = unparsed[0][:60]
        row = (column.cast(pl.String) == unparsed[0]).arg_true()[0] + 1
        raise InputError(
            f"Column '{column.name}' should hold numbers, but data row {row:,} has "
            f"'{token}'. Correct the cell, or pass --missing '{token}' if it is a missing "
            f"value, --categorical '{column.name}' or --drop '{column.name}'."
        )
    return values


def normalize_keys(column: pl.Series) -> pl.Series:
    """Convert to join keys, null if missing. 7, 7.0 and "7" are equal; "007" is distinct."""
    text = mask_tokens(column, NULL_TOKENS + NOT_AVAILABLE_TOKENS)
    return text.str.replace(r"^(-?\d+)[.,]0*$", "${1}")


def normalize_ids(column: pl.Series) -> pl.Series:
    """Like `normalize_keys`, but a missing-value token such as NA is a valid id."""
    return normalize_keys(column).fill_null(column.cast(pl.String))


def fold_case(text: pl.Series) -> pl.Series:
    """Normalize `Yes`, `yes.` and `YES` to `yes`. Short codes such as `Aa` keep their case."""
    text = text.str.normalize("NFKC").str.replace_all(r"\s+", " ").str.replace(r"(\w)\.$", "${1}")
    lower = text.str.to_lowercase()
    return lower.zip_with((text.str.len_chars() > 2) | (lower == "no"), text)


def normalize_levels(column: pl.Series) -> pl.Series:
    """Return the level of each cell of a categorical column, null if missing."""
    text = column.cast(pl.String)
    tokens = text.unique().drop_nulls()
    if tokens.is_empty():
        return text
    levels = fold_case(normalize_keys(tokens)).str.replace(r"^(-?\d+),(\d+)$", "${1}.${2}")
    return text.replace_strict(tokens, levels, default=None)


def to_codes(text: pl.Series, levels: tuple[str, ...] | None = None) -> np.ndarray:
    """Encode text as category codes.

    Args:
        text: Strings, shape (row_count,).
        levels: The categories; by default, the sorted distinct values.

    Returns:
        Int32 indices into `levels`, or -1 for a null or any other value, shape (row_count,).
    """
    categories = text.drop_nulls().unique().sort() if levels is None else list(levels)
    codes = text.cast(pl.Enum(categories), strict=False).to_physical()
    return codes.cast(pl.Int32).fill_null(-1).to_numpy().copy()
