"""Reductions that TF.js lacks or gets wrong → those it has.

Mean of integers        → Sum ÷ count, towards zero
EuclideanNorm           → √Sum(x²)
Cumsum on axis -1       → on the same axis, counted from the front
InTopK(scores, i, k)    → fewer than k scores are above scores[i]
cross entropy           → -Sum(labels · LogSoftmax(logits))
ShapeN                  → a Shape for each
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, known, rank, same_op, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def _in_top_k(scores: tf.Tensor, targets: tf.Tensor, k: tf.Tensor) -> tf.Tensor:
    own = tf.gather(scores, targets[:, None], batch_dims=1)
    return tf.reduce_sum(tf.cast(scores > own, k.dtype), 1) < k


def _cross_entropy(logits: tf.Tensor, labels: tf.Tensor) -> list[tf.Tensor]:
    """The loss, and its gradient."""
    labels = tf.one_hot(labels, sizes(logits)[1], dtype=logits.dtype) if labels.dtype.is_integer else labels
    return [-tf.reduce_sum(labels * tf.nn.log_softmax(logits), 1), tf.nn.softmax(logits) - labels]


CROSS_ENTROPIES = {"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"}


@rewrite(Op({*CROSS_ENTROPIES, "Mean", "EuclideanNorm", "Cumsum", "Cumprod", "InTopKV2", "ShapeN"}, "x", ...))
def lower_reductions(found: Match) -> list[Value] | None:
    node = found.node
    keep = node.attrs.get("keep_dims")

    def mean(x: tf.Tensor, axes: tf.Tensor) -> tf.Tensor:
        """Quotients and remainders are summed apart: TensorFlow's own sum is wider, and does not overflow."""
        count, spread = (tf.reduce_sum(tf.ones_like(x), axes, each) for each in (keep, True))
        quotients = tf.truncatediv(x, spread)
        whole, rest = (tf.reduce_sum(each, axes, keep) for each in (quotients, x - quotients * spread))
        floor = whole + rest // count
        return floor + tf.cast((floor < 0) & (rest % count > 0), x.dtype)

    match node.op:
        case "Mean" if found["x"].type.dtype.is_integer:
            return emit_for(node, mean)
        case "EuclideanNorm":
            return emit_for(node, lambda x, axes: tf.sqrt(tf.reduce_sum(x * x, axes, keep)))
        case "Cumsum" | "Cumprod" if not node.inputs[1].is_constant or node.inputs[1].array < 0:
            return emit_for(node, lambda x, axis: same_op(node, x, known(axis, "axis") % rank(x)))
        case "InTopKV2":
            return emit_for(node, _in_top_k)
        case "ShapeN":
            return emit_for(node, lambda *xs: [tf.shape(x, node.attrs["out_type"]) for x in xs])
    return emit_for(node, _cross_entropy) if node.op in CROSS_ENTROPIES else None
