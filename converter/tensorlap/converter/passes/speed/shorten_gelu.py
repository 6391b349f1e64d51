"""(x / 2) · (1 + erf(x / √2)) → y · (1 + erf(y)) / √2, with y = x / √2

The first scale then folds into the layer before, and the last into the layer after: three kernels are left of six.
Keras writes the bracket as 1 - erf(-x / √2) too. PyTorch's exporters halve the bracket, or the product.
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


@rewrite(Op("Mul", "half", Op({"AddV2", "Mul", "Sub"}, ..., name="gate", sole=True), where=is_float))
def shorten_gelu(found: Match) -> list[Value] | None:
    for names in (("half", "gate"), ("gate", "half")):  # either may be a Mul, and only the first match is offered
        half, gate = (affine_behind(found[name], found.readers) for name in names)
        if gate.source.node.op == "Erf" and found.readers[gate.source] == 1:
            break
    else:
        return None
    inner = affine_behind(gate.source.node.inputs[0], found.readers)
    terms = [half.scale, half.shift, gate.scale, gate.shift, inner.scale, inner.shift]
    if inner.source != half.source or any(term.size > 1 for term in terms) or not gate.shift:
        return None
    sign, factor = gate.scale / gate.shift, float((half.scale * gate.shift)[0])
    shape = [half.shift, np.abs(sign), inner.scale * sign, inner.shift]
    if factor not in (0.5, 1) or not np.allclose(np.ravel(shape), [0, 1, ROOT_HALF, 0], rtol=1e-6, atol=0):
        return None

    def formula(x: tf.Tensor) -> tf.Tensor:
        y = x * ROOT_HALF
        return y * (tf.math.erf(y) + 1) * (factor / ROOT_HALF)

    return emit(found.node.name, formula, half.source)
