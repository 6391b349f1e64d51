"""Models of transformers that hear, with their feature extractors in the graph."""
