"""TF.js's model formats."""
