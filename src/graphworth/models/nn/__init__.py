"""Network architectures. Each forward function runs on JAX to train and on NumPy to predict."""
