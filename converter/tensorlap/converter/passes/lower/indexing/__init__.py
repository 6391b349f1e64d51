"""Gathers, scatters, slices and segments."""
