"""The run directory's trial store, and its migrations."""
