"""The compiled training loop of the networks."""
