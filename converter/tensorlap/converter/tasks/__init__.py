"""Choosing a model's task, and carrying it out in Python as web/loader/tasks/ does in the browser."""
