"""Frozen graphs."""
