"""A `tf.function` in memory."""
