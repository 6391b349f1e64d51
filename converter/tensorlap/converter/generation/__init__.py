"""Convert a model that writes token by token, into entries over one set of weights and caches."""
