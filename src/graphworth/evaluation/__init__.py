"""An audit: its plan, its search, its controls, its statistics and its verdict."""
