"""The models: their registry, their interface and their training."""
