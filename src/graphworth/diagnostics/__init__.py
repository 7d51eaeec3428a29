"""Neighbourhood measures and their interpretation."""
