"""Type inference for cells and columns."""
