"""Fold what is constant, and drop what is unused."""
