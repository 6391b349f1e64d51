"""Branches, and the lists that loops fill."""
