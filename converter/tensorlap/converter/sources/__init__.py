"""From what the user brings to a `LoadedModel`. Each format has a folder, and an entry in table.py."""
