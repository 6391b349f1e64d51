"""The passes that make a graph faster."""
