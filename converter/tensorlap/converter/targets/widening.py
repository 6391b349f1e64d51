"""op(x) → Cast(op(Cast(x, a wider type)), x's type), where a target's kernel is right only for the wider type."""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, same_op
from tensorlap.converter.graph.kernels import OpTypes, browser_type, data_positions
from tensorlap.converter.graph.nodes import Node, Value


def wider_type(node: Node, kernels: OpTypes) -> tf.DType | None:
    positions = data_positions(node)
    found = browser_type(node.inputs[positions[0]].type.dtype) if positions else None
    if found not in ("bool", "int32") or found in kernels[node.op]:
        return None
    return next((tf.as_dtype(name) for name in ("int32", "float32") if name in kernels[node.op]), None)


def widened(node: Node, kernels: OpTypes) -> list[Value]:
    wider, positions = wider_type(node, kernels), data_positions(node)

    def narrowed(result: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        # A GPU's float arithmetic can land just under a whole number.
        is_computed = dtype.is_integer and result.dtype.is_floating and node.op not in ("Transpose", "TopKV2")
        return tf.cast(tf.round(result) if is_computed else result, dtype)

    def formula(*inputs: tf.Tensor) -> list[tf.Tensor]:
        widened = [tf.cast(x, wider) if position in positions else x for position, x in enumerate(inputs)]
        results = tf.nest.flatten(same_op(node, *widened))
        return [narrowed(result, output.dtype) for result, output in zip(results, node.types, strict=True)]

    return emit_for(node, formula)
