"""Keys or values whose heads are each repeated for a group of queries → the same before the repeat"""

from collections.abc import Callable
from functools import partial

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.targets.tensorlap.whole.moves import acts_as

HEADS = -3  # the axis
REPEATS = {"BroadcastTo", "Tile"}
MOVES = {"ExpandDims", "Reshape", "StridedSlice", "Transpose", *REPEATS}
# Where the heads may be before the repeat: ahead of the positions, as in PyTorch, or after them, as in Keras.
LAYOUTS: tuple[Callable[[tf.Tensor], tf.Tensor], ...] = (lambda x: x, partial(tf.transpose, perm=[0, 2, 1, 3]))


def before_repeating(x: Value) -> tuple[Value, int]:
    """Also how many times each head is repeated, which is 1 if `x` is given back."""
    heads = x.type.shape[HEADS] if x.type.shape and x.type.rank == 4 else None
    source, is_past_repeat = x, False
    while heads and source.node.op in MOVES:
        source, is_past_repeat = source.node.inputs[0], is_past_repeat or source.node.op in REPEATS
        if not is_past_repeat or source.type.shape is None or source.type.rank != 4:
            continue
        for fewer, arranged in zip(source.type.shape[1:3], LAYOUTS, strict=True):
            group = heads // fewer if fewer and heads % fewer == 0 else 1
            if group > 1 and acts_as(partial(_repeated, arranged, group), source, x):
                return emit(x.node.name, arranged, source)[0], group
        break
    return x, 1


def _repeated(arranged: Callable[[tf.Tensor], tf.Tensor], group: int, x: tf.Tensor) -> tf.Tensor:
    return tf.repeat(arranged(x), group, HEADS)
