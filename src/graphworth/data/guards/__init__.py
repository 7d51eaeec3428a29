"""Tests for leaks and for dependent rows."""
