"""A PyTorch model, which arrives through PyTorch's own ONNX exporter.

PyTorch and TensorFlow can crash in one process, so the files that import `torch` run in another than the rest.
"""
