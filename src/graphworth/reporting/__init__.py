"""Terminal output, HTML pages and plots of results."""
