"""Training constants that processes without JAX also need."""

PRUNING_EPOCH = 30
MIN_EPOCHS_PER_PASS = 10  # mini-batch training is validated at least this often in a pass
MAX_EPOCH_ROWS = 20_000  # that a mini-batch epoch trains on, and that it validates on
