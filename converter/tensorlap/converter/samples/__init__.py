"""Inputs to run a model on: the user's own, which need no TensorFlow to read, or else generated ones."""
