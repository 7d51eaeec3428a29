"""Sizing the worker pool to the available memory."""

import psutil

from graphworth.exceptions import InputError
from graphworth.utils.resources import MemoryLimit, get_address_space_limit, get_shared_memory_limit

# A worker with its libraries loaded and no data: resident, and mapped.
WORKER_BYTES = 500e6
WORKER_ADDRESS_SPACE_BYTES = 1100e6


def limit_workers_by_memory(row_count: int, bytes_per_row: float, jobs: int) -> int:
    """Return the largest worker count, at most `jobs`, that fits in memory.

    An address-space limit applies to each process separately, so it bounds the size of one worker
    and not their count.

    Raises:
        InputError: A single worker does not fit.
    """
    shared_limit = get_shared_memory_limit()
    _require_worker_fits(row_count, bytes_per_row, WORKER_BYTES, shared_limit)
    if address_limit := get_address_space_limit():
        _require_worker_fits(row_count, bytes_per_row, WORKER_ADDRESS_SPACE_BYTES, address_limit)
    # The parent process counts against the shared limit, and grows as it receives folds.
    parent_bytes = max(0.2 * shared_limit.byte_count, psutil.Process().memory_info().rss)
    worker_bytes = row_count * bytes_per_row + WORKER_BYTES
    return max(1, min(jobs, int((shared_limit.byte_count - parent_bytes) // worker_bytes)))


def _require_worker_fits(
    row_count: int, bytes_per_row: float, library_bytes: float, limit: MemoryLimit
) -> None:
    max_row_count = int((limit.byte_count - library_bytes) // bytes_per_row)
    if row_count <= max_row_count:
        return
    remedy = (
        f"About {max_row_count:,} rows of this width would fit: use a sample, or fewer columns."
        if max_row_count > 0
        else f"Its libraries alone need {library_bytes / 1e9:.1f} GB: raise the limit."
    )
    required_bytes = row_count * bytes_per_row + library_bytes
    raise InputError(
        f"One worker needs about {required_bytes / 1e9:,.1f} GB of memory for {row_count:,} rows, "
        f"and {limit}. {remedy}"
    )
