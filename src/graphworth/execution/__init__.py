"""Typed tasks, and the local, Dask and GPU executors that run them."""
