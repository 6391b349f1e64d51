"""From Keras's layers to those of TF.js, which reads the configuration of Keras 2."""
