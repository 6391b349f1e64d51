"""Collect the original model's answers and time, and hold the converted graph to those answers."""
