"""Iteration over a range in slices."""

from collections.abc import Iterator


def iterate_chunks(length: int, chunk_size: float) -> Iterator[slice]:
    """Yield consecutive slices of `chunk_size`, at least 1, that cover range(length)."""
    step = max(int(chunk_size), 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
