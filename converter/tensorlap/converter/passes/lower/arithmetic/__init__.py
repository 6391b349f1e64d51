"""Elementwise ops, products, reductions and complex numbers."""
