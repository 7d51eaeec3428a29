"""Helpers that are independent of tables, graphs and models."""
