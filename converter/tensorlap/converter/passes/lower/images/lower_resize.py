"""A bicubic, area, Lanczos, Gaussian or antialiased resize → rows · image · columnsᵀ

Each is linear and separable, so TensorFlow's own kernel gives a matrix when it resizes the identity along one axis.
"""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.execution import run_node
from tensorlap.converter.graph.formulas import FIX_SIZES, along, emit
from tensorlap.converter.graph.nodes import Node, Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite

MAX_SIDE = 8192


@rewrite(Op({"ResizeBicubic", "ResizeArea", "ScaleAndTranslate"}, "x", ...))
def lower_resize(found: Match) -> list[Value]:
    node = found.node
    _, height, width, _ = found["x"].type.shape or (None,) * 4
    if height is None or width is None or not all(value.is_constant for value in node.inputs[1:]):
        raise Decline(FIX_SIZES)
    if max(height, width) > MAX_SIDE:
        raise Decline(f"its image is over {MAX_SIDE} pixels a side")

    def formula(x: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
        x = along(tf.cast(x, tf.float32), 1, lambda x: tf.matmul(rows, x))
        return tf.einsum("bhwc,vw->bhvc", x, columns)

    return emit(node.name, formula, found["x"], _matrix(node, 0, height), _matrix(node, 1, width))


def _matrix(node: Node, axis: int, size: int) -> Value:
    """[new size, old size]"""
    identity = np.expand_dims(np.eye(size, dtype=np.float32)[None], 2 - axis)
    # The other axis has one pixel, and keeps it: size 1, scale 1, shift 0.
    settings = [
        constant(np.where(np.arange(2) == axis, value.array, neutral), node.name, value.type.dtype)
        for value, neutral in zip(node.inputs[1:], (1, 1, 0), strict=False)
    ]
    probe = replace(node, inputs=[constant(identity, node.name), *settings], attrs={**node.attrs, "T": tf.float32})
    return constant(run_node(probe)[0].reshape(-1, size), f"{node.name}/{('rows', 'columns')[axis]}")
