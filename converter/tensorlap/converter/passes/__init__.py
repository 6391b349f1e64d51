"""The rewrites, one to a file. order.py says when each runs."""
