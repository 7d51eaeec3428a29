"""Exact and approximate nearest-neighbour indexes."""
