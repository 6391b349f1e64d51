"""The graph in the middle, and the tools to read it from TensorFlow, run it, match it and rewrite it."""
