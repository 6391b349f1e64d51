"""One file a format. `detect` needs no TensorFlow; the rest do."""
