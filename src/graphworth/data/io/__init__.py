"""Table readers, one module for each format."""
