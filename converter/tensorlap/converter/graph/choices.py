"""Which outputs are the number of a class."""

from tensorlap.converter.graph.nodes import Graph


def choices_of(graph: Graph) -> dict[str, int]:
    """For each output that is the place of the best score, or of the best few, how many scores there are."""
    counts = {}
    for name, value in graph.outputs.items():
        while value.node.op in ("Cast", "ExpandDims", "Identity", "Reshape", "Squeeze"):
            value = value.node.inputs[0]
        if (value.node.op, value.index) in (("ArgMax", 0), ("ArgMin", 0), ("TopKV2", 1)):
            scores, setting = value.node.inputs
            axis = -1 if value.index else int(setting.array) if setting.is_constant else None
            if axis is not None and scores.type.shape and (count := scores.type.shape[axis]):
                counts[name] = count
    return counts
