"""An input that only some entries take."""

from tensorlap.converter.graph.nodes import Value


def give_default(given: Value, default: Value) -> None:
    """It stops being a placeholder. An entry that names it as an input still takes it from its caller."""
    given.node.op, given.node.inputs, given.node.attrs = "Identity", [default], {"T": given.type.dtype}
