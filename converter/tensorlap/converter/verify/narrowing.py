"""Warn where 64 bits become 32 and the samples, whose values are small, cannot show what that does."""

import tensorflow as tf

from tensorlap.common.errors import first_few
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.samples.input_ranges import id_limits, vocabularies

WIDE_INTEGERS = {tf.int64, tf.uint32, tf.uint64}


def narrowing_warnings(graph: Graph) -> list[str]:
    ids = {*id_limits(graph), *vocabularies(graph)}
    types = {name: value.type.dtype for name, value in graph.inputs.items() if name not in ids and "mask" not in name}
    found = {
        "{} takes int32 in a browser, so its values must stay within ±2,147,483,647.": [
            name for name, dtype in types.items() if dtype in WIDE_INTEGERS
        ],
        "{} takes float32 in a browser, which keeps about 7 digits. Subtract any large offset in JavaScript first.": [
            name for name, dtype in types.items() if dtype == tf.float64
        ],
    }
    return [text.format(first_few(names)) for text, names in found.items() if names]
