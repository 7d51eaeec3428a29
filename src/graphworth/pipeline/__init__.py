"""The only path from a table to a fitted model."""
