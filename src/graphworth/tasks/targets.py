"""The labels of a table's rows, of which some may be unknown."""

from dataclasses import dataclass
from typing import Self

import numpy as np

UNLABELED_CODE = -1  # scikit-learn's convention, used in the public interfaces that follow it


@dataclass(frozen=True, eq=False)
class Targets:
    """Labels with an explicit mask.

    Attributes:
        values: Class indices, shape (row_count,). They are 0 where `mask` is false, so a hidden
            label cannot be recovered.
        mask: Whether each row has a label, shape (row_count,).
    """

    values: np.ndarray
    mask: np.ndarray

    @classmethod
    def from_codes(cls, codes: np.ndarray) -> Self:
        """Convert class indices in which `UNLABELED_CODE` marks an unlabelled row."""
        return cls(np.maximum(codes, 0), codes != UNLABELED_CODE)

    @classmethod
    def make_unlabeled(cls, row_count: int) -> Self:
        return cls(np.zeros(row_count, np.int64), np.zeros(row_count, bool))

    def __len__(self) -> int:
        return len(self.mask)

    def __getitem__(self, rows: np.ndarray | slice) -> "Targets":
        return Targets(self.values[rows], self.mask[rows])

    @property
    def labeled_rows(self) -> np.ndarray:
        return np.flatnonzero(self.mask)

    @property
    def labeled_values(self) -> np.ndarray:
        return self.values[self.mask]

    def to_codes(self) -> np.ndarray:
        """The inverse of `from_codes`."""
        return np.where(self.mask, self.values, UNLABELED_CODE)

    def restrict_to(self, rows: np.ndarray) -> "Targets":
        """Hide the labels of all rows but `rows`."""
        mask = np.zeros_like(self.mask)
        mask[rows] = self.mask[rows]
        return Targets(np.where(mask, self.values, 0), mask)

    def append_unlabeled(self, row_count: int) -> "Targets":
        return Targets(np.pad(self.values, (0, row_count)), np.pad(self.mask, (0, row_count)))
