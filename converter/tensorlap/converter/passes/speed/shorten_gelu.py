"""(x / 2) · (1 + erf(x / √2)) → y · (1 + erf(y)) / √2, with y = x / √2

The first scale then folds into the layer before, and the last into the layer after: three kernels are left of six.
Keras writes the bracket as 1 - erf(-x / √2) too.
"""

import math

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import affine_behind, is_float

ROOT_HALF = math.sqrt(0.5)


@rewrite(Op("Mul", "half", Op({"AddV2", "Sub"}, ..., name="gate", sole=True), where=is_float))
def shorten_gelu(found: Match) -> list[Value] | None:
    half, gate = (affine_behind(found[name], found.readers) for name in ("half", "gate"))
    if gate.source.node.op != "Erf" or found.readers[gate.source] > 1:
        return None
    inner = affine_behind(gate.source.node.inputs[0], found.readers)
    terms = [half.scale, half.shift, np.abs(gate.scale), gate.shift, inner.scale * gate.scale, inner.shift]
    if inner.source != half.source or any(term.size > 1 for term in terms):
        return None
    if not np.allclose(np.ravel(terms), [0.5, 0, 1, 1, ROOT_HALF, 0], rtol=1e-6, atol=0):
        return None

    def formula(x: tf.Tensor) -> tf.Tensor:
        y = x * ROOT_HALF
        return y * (tf.math.erf(y) + 1) * ROOT_HALF

    return emit(found.node.name, formula, half.source)
