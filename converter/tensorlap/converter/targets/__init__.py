"""From a graph to a bundle. Each kind of output has an entry in table.py."""
