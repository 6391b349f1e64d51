"""The graph for tensorlap's own runtime, which goes beside model.json."""
