"""Resizing, sampling and colours."""
