"""Warn where 64 bits become 32 and the samples, whose values are small, cannot show what that does."""

import tensorflow as tf

from tensorlap.common.errors import first_few
from tensorlap.converter.graph.nodes import INPUT, Graph, Node
from tensorlap.converter.samples.input_ranges import id_limits, vocabularies

WIDE_INTEGERS = {tf.int64, tf.uint32, tf.uint64}
GROWS = {"Cumprod", "LeftShift", "Mul", "Pow", "Prod", "Square"}
BOUNDED = {"ArgMax", "ArgMin", "Bucketize", "FloorMod", "Lookup", "Shape", "Size", "StringToHashBucketFast", "Where"}


def narrowing_warnings(graph: Graph) -> list[str]:
    ids = {*id_limits(graph), *vocabularies(graph)}
    types = {name: value.type.dtype for name, value in graph.inputs.items() if name not in ids}
    unbounded: set[Node] = set()
    for node in graph.all_nodes():
        is_data = node.op == INPUT or any(value.node in unbounded for value in node.inputs)
        if is_data and node.op not in BOUNDED and node.types[0].dtype != tf.bool:
            unbounded.add(node)
    found = {
        "{} takes int32 in a browser, so its values must stay within ±2,147,483,647.": [
            name for name, dtype in types.items() if dtype in WIDE_INTEGERS
        ],
        "{} takes float32 in a browser, which keeps about 7 digits. Subtract any large offset in JavaScript first.": [
            name for name, dtype in types.items() if dtype == tf.float64
        ],
        "{} multiplies 64-bit integers, and a browser has 32. A result past 2,147,483,647 will be wrong.": [
            node.name
            for node in graph.all_nodes()
            if node in unbounded and node.op in GROWS and node.types[0].dtype in WIDE_INTEGERS
        ],
    }
    return [text.format(first_few(names)) for text, names in found.items() if names]
