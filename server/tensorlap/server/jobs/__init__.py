"""Conversions in the background: their records, the queue, and the worker."""
