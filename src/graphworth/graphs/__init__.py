"""Graphs over the rows of a table: construction, input and output, and measures."""
