"""Keras models: in memory, or in `.keras` and `.h5` files."""
