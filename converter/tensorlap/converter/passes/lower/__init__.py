"""Rewrite TensorFlow's ops as those of graph/kernels.py. Each kind of op has a folder."""
