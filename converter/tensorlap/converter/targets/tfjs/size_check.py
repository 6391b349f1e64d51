"""A few nodes that fail where an input's size breaks a guard, so that TF.js alone gives no wrong answer there.

Every output waits for them. They use only ops that TF.js does on the CPU, on constants of their own. Our runtime
and loaders check the guards themselves first, and name the input.
"""

import functools
from collections.abc import Sequence

import tensorflow as tf

from tensorlap.bundle.guards import Guard, Operations, evaluate
from tensorlap.converter.graph.formulas import emit, sizes
from tensorlap.converter.graph.nodes import Graph, Value

ON_TENSORS: Operations = {
    "+": tf.add,
    "-": tf.subtract,
    "*": tf.multiply,
    "//": tf.math.floordiv,
    "min": tf.minimum,
    "max": tf.maximum,
    "<=": lambda a, b: tf.cast(tf.less_equal(a, b), tf.int32),
    "==": lambda a, b: tf.cast(tf.equal(a, b), tf.int32),
}


def size_check(graph: Graph, guards: Sequence[Guard]) -> Value | None:
    def formula(*inputs: tf.Tensor) -> tf.Tensor:
        shapes = dict(zip(graph.inputs, map(sizes, inputs), strict=True))
        holds = functools.reduce(tf.minimum, [evaluate(guard.holds, shapes, ON_TENSORS) for guard in guards])
        return tf.reshape([0], [holds])

    return emit("guards", formula, *graph.inputs.values())[0] if guards else None
