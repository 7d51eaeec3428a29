"""Parsing of the target column as classes."""

import shlex
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from graphworth.data.io.frames import get_category_type
from graphworth.data.io.layout import is_number
from graphworth.data.limits import MAX_CLASSES
from graphworth.data.table import Table
from graphworth.data.table_options import TableOptions
from graphworth.data.target_type import reject_regression_target
from graphworth.data.types.cells import (
    DASH_TOKENS,
    NOT_AVAILABLE_TOKENS,
    NULL_TOKENS,
    fold_case,
    mask_tokens,
    parse_numbers,
)
from graphworth.exceptions import InputError
from graphworth.tasks.targets import Targets
from graphworth.utils.formatting import format_count, format_values

_UNLABELED_WORDS = {"unknown", "unk", "unlabelled", "unlabeled", "unassigned", "undefined"}
_UNLABELED_WORDS |= {"missing", "not available", "no label", "tbd", *DASH_TOKENS}
_UNLABELED_NUMBERS = {-1, -9, -99, -100, -999, -9999, 99, 255, 999, 9999}


@dataclass(frozen=True, eq=False)
class Labels:
    """A parsed target column.

    Attributes:
        targets: Indices into `classes`. The mask excludes the rows that are not scored.
        classes: The class labels in sorted order.
        warnings: Messages about merged, rare and suspicious classes.
        values: `classes` in the same order, with the type that the source has.
    """

    targets: Targets
    classes: tuple[Any, ...]
    warnings: tuple[str, ...] = ()
    values: tuple[Any, ...] = ()


def read_labels(column: pl.Series, table: Table, options: TableOptions) -> Labels:
    """Parse a target column.

    Args:
        column: The labels, shape (row_count,): a column of `table`, or the `y` argument.
        table: The table, which gives the decimal separator and the evidence for regression.
        options: Resolved options; `task`, `missing`, `categorical` and `min_class_rows` apply.

    Raises:
        InputError: The target is a regression target, or has too few or too many classes.
    """
    text = mask_tokens(column, NULL_TOKENS)
    counts = Counter(dict(text.drop_nulls().alias("label").value_counts().sort("label").rows()))
    if options.missing:
        # The table is read with `missing` applied, but labels that are given as `y` are not.
        markers = _find_unlabeled_markers(counts)
        for token in _match_missing_tokens(markers, options.missing):
            del counts[token]
    warnings: list[str] = []
    token_labels = _parse_numeric_labels(column, counts, table)
    token_labels = token_labels or _parse_text_labels(counts, table, warnings)
    sizes: Counter[Any] = Counter()
    for token, label in token_labels.items():
        sizes[label] += counts[token]
    if options.task == "auto" and not _is_declared_categorical(column, table, options):
        reject_regression_target(text, token_labels, table)
    _require_classes(column.name, sizes)
    if count := len(column) - sizes.total():
        rows = format_count(count, "row")
        warnings.append(f"Without a label in '{column.name}', and so not scored: {rows}.")
    classes = sorted(label for label, size in sizes.items() if size >= options.min_class_rows)
    if rare_classes := sorted(sizes.keys() - set(classes)):
        problem = f"fewer than the {options.min_class_rows} rows that the folds need: "
        problem += format_values(rare_classes, 20)
        if len(classes) < 2:
            raise InputError(
                f"Two classes are needed, but these classes of '{column.name}' have {problem}. "
                "Add rows, merge classes or use fewer folds."
            )
        warnings.append(
            f"{format_count(sum(sizes[label] for label in rare_classes), 'row')} not scored, in "
            f"classes with {problem}. Merge such classes, or use fewer folds, to score them."
        )
    warnings += [
        f"'{label}' is taken as a class ({format_count(sizes[label], 'row')}). If it means no "
        f"label, pass --missing {shlex.quote(str(label))}."
        for label in _find_unlabeled_markers(sizes)
        if label in classes
    ]
    class_indices = {label: index for index, label in enumerate(classes)}
    token_indices = {token: class_indices.get(label) for token, label in token_labels.items()}
    indices = text.replace_strict(token_indices, default=None, return_dtype=pl.Int64)
    targets = Targets(indices.fill_null(0).to_numpy().copy(), indices.is_not_null().to_numpy())
    # The last assignment to a key wins, so each class gets its most frequent token.
    class_tokens = {token_labels.get(token): token for token, _ in counts.most_common()[::-1]}
    values = _restore_types(column, table, {label: class_tokens[label] for label in classes})
    return Labels(targets, tuple(classes), tuple(warnings), values)


def _restore_types(
    column: pl.Series, table: Table, class_tokens: dict[Any, str]
) -> tuple[Any, ...]:
    """Return the classes, which are the keys of `class_tokens`, with the type of `column`."""
    is_in_table = column.name in table.frame and column.equals(table.frame[column.name])
    if is_in_table and table.is_text:
        return tuple(class_tokens)
    recorded_type = table.category_types.get(column.name) if is_in_table else None
    if number_type := recorded_type or get_category_type(column):
        return tuple(map(number_type, class_tokens.values()))
    distinct = column.unique()
    token_values = dict(zip(distinct.cast(pl.String), distinct, strict=True))
    return tuple(token_values[token] for token in class_tokens.values())


def _parse_float(label: Any) -> float:
    try:
        return float(label)
    except ValueError:
        return np.nan


def _find_unlabeled_markers(labels: Collection[Any]) -> list[Any]:
    """Return the labels that commonly mean "no label", if two other classes remain."""
    numbers = {label: _parse_float(label) for label in labels}
    codes = [n for n in numbers.values() if np.isfinite(n) and n not in _UNLABELED_NUMBERS]
    low, high = min([0, *codes]), max([0, *codes])
    # -1 is a class in the scale -2..2, and 99 among the codes 0..98.
    sentinels = {n for n in _UNLABELED_NUMBERS if n < low == 0 or n > 2 * high}
    markers = [
        label
        for label, number in numbers.items()
        if number in sentinels or str(label).lower() in _UNLABELED_WORDS
    ]
    return markers if len(labels) - len(markers) >= 2 else []


def _match_missing_tokens(tokens: Collection[str], missing: tuple[str, ...]) -> set[str]:
    markers = {marker.strip().lower() for marker in missing}
    numbers = [_parse_float(marker) for marker in markers]
    return {
        token
        for token in tokens
        if token.lower() in markers or np.equal(numbers, _parse_float(token)).any()
    }


def _is_declared_categorical(column: pl.Series, table: Table, options: TableOptions) -> bool:
    declared_names = (*table.category_types, *options.categorical)
    return isinstance(column.dtype, pl.Categorical) or column.name in declared_names


def _parse_numeric_labels(column: pl.Series, counts: Counter[str], table: Table) -> dict[str, Any]:
    """Map each token to its number. The result is empty unless all labels are numbers."""
    if column.dtype == pl.Boolean:
        return {token: token == "true" for token in counts}
    tokens = pl.Series(column.name, list(counts), dtype=pl.String)
    # Codes such as 007, and names such as None beside 1 and 2, are text labels.
    tokens = mask_tokens(tokens, [*NOT_AVAILABLE_TOKENS, *DASH_TOKENS]).drop_nulls()
    is_numeric = len(tokens) >= 2 and all(map(is_number, tokens))
    if not is_numeric or tokens.str.contains(r"^0\d|%").any():
        return {}
    values, unparsed = parse_numbers(tokens, table.decimal)
    if len(unparsed) or np.isnan(values).any() or (np.abs(values) > 2**53).any():
        return {}
    is_integer = (values == values.round()).all()
    return dict(zip(tokens, (values.astype(int) if is_integer else values).tolist(), strict=True))


def _parse_text_labels(counts: Counter[str], table: Table, warnings: list[str]) -> dict[str, Any]:
    """Map each token to its class, which is named by its most frequent token."""
    tokens = [token for token, _ in counts.most_common()]
    keys = fold_case(pl.Series(tokens, dtype=pl.String))
    if set(keys.str.to_lowercase()) in ({"y", "n"}, {"t", "f"}, {"m", "f"}):
        keys = keys.str.to_lowercase()
    tokens_by_key: dict[str, list[str]] = {}
    for token, key in zip(tokens, keys, strict=True):
        tokens_by_key.setdefault(key, []).append(token)
    token_labels = {}
    for variants in tokens_by_key.values():
        label = variants[0]
        if label.lower() in NOT_AVAILABLE_TOKENS:
            if tokens_by_key.keys() >= {"yes", "no"} or _is_missing_number_token(label, table):
                continue
            warnings.append(
                f"'{label}' is taken as a class. If it means no label, pass --missing {label}."
            )
        if len(variants) > 1:
            warnings.append(
                f"The labels {format_values(variants)} are taken as one class, '{label}'."
            )
        token_labels.update(dict.fromkeys(variants, label))
    return token_labels


def _is_missing_number_token(token: str, table: Table) -> bool:
    """Whether a numeric column of `table` has `token` for a missing value."""
    return any(
        (column == token).any() and any(map(is_number, column.head(100)))
        for column in table.frame
        if column.dtype == pl.String
    )


def _require_classes(name: str, sizes: Counter[Any]) -> None:
    count = len(sizes)
    if count < 2:
        problem = f"only one class, {format_values(sizes)}" if sizes else "no labels"
        raise InputError(f"The target '{name}' has {problem}. Name a --target with two or more.")
    if count > MAX_CLASSES:
        raise InputError(
            f"A target can have {MAX_CLASSES:,} classes, and '{name}' has {count:,}. "
            "Merge the rare ones, or name another --target."
        )
