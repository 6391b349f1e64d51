"""The passes that find a layer from its pieces, and make one node of it."""
