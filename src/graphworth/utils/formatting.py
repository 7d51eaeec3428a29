"""Formatting of values and counts in messages."""

from collections.abc import Iterable


def format_values(values: Iterable[object], max_count: int = 8) -> str:
    """Quote the first `max_count` values, and count the rest."""
    quoted = [f"'{str(value)[:60]}'" for value in values]
    suffix = f" and {len(quoted) - max_count:,} more" if len(quoted) > max_count else ""
    return ", ".join(quoted[:max_count]) + suffix


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun, as in "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
