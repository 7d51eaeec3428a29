"""Size limits for tables, and memory checks before large allocations."""

import psutil

from graphworth.exceptions import InputError
from graphworth.utils.resources import (
    conserve_address_space,
    get_address_space_limit,
    get_shared_memory_limit,
)

MAX_ROWS = 20_000_000
MAX_COLUMNS = 50_000
MAX_SPARSE_COLUMNS = 2_000_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 1_000_000
# Polars' allocator maps about 3 times the estimated memory while it reads a table.
_ADDRESS_SPACE_PER_BYTE = 3.5
_MIN_CHECKED_BYTES = 100_000  # reading the limits takes longer than predicting one row

# This must run before the first Polars query starts its threads.
conserve_address_space()


def require_shape(row_count: int, column_count: int, *, sparse: bool = False) -> None:
    """Raise `InputError` if a table has too many rows or columns."""
    if row_count > MAX_ROWS:
        raise InputError(
            f"A table can have {MAX_ROWS:,} rows; got at least {row_count:,}. "
            "Use a random sample of its rows."
        )
    max_count = MAX_SPARSE_COLUMNS if sparse else MAX_COLUMNS
    if column_count > max_count:
        raise InputError(
            f"A {'sparse' if sparse else 'dense'} table can have {max_count:,} columns; got "
            f"{column_count:,}. Select columns first, or transpose it if each column is a sample."
        )


def get_available_memory() -> int:
    """Return the bytes that this process can allocate under the lowest memory limit."""
    byte_count = get_shared_memory_limit().byte_count
    if address_limit := get_address_space_limit():
        # The limit includes memory that libraries and thread stacks map but never use.
        unmapped_bytes = address_limit.byte_count - psutil.Process().memory_info().vms
        return max(0, min(byte_count, int(unmapped_bytes / _ADDRESS_SPACE_PER_BYTE)))
    return byte_count


def require_memory(byte_count: float, remedy: str) -> None:
    """Raise `InputError`, ending in `remedy`, if `byte_count` exceeds the available memory."""
    available_bytes = get_available_memory()
    if byte_count <= available_bytes:
        return
    limit = get_shared_memory_limit()
    if available_bytes < limit.byte_count and (address_limit := get_address_space_limit()):
        reason = f"{address_limit}, which leaves {available_bytes / 1e9:,.1f} GB for data"
    else:
        reason = str(limit)
    raise InputError(
        f"This needs about {byte_count / 1e9:,.1f} GB of memory, and {reason}. {remedy}"
    )


def require_rows_fit(row_count: int, bytes_per_row: float) -> None:
    """Call `require_memory` for an allocation that is proportional to `row_count`."""
    if row_count * bytes_per_row < _MIN_CHECKED_BYTES:
        return
    max_row_count = int(get_available_memory() / max(bytes_per_row, 1))
    require_memory(
        row_count * bytes_per_row,
        f"About {max_row_count:,} rows of this width would fit: use a sample, or fewer columns.",
    )
