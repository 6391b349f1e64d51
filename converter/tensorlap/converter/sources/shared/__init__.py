"""What the loaders of TensorFlow's formats share."""
