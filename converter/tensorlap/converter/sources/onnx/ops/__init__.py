"""ONNX's ops as TensorFlow code, by kind. `table.py` says how each function is called."""
