"""The passes that make a graph faster on TF.js alone."""
