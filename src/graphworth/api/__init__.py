"""The public functions. Each does what the command of the same name does."""
