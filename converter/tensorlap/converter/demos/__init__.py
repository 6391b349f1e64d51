"""Models to try before you bring your own. `build` needs TensorFlow."""
