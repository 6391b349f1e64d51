"""Functions that some backend gets wrong for very small or very large arguments → forms that all get right

Sign(x)            → 1, -1 or x, by comparing; WASM gives 0 below 1e-7
Log1p(x), Expm1(x) → their series near 0, where TF.js takes log(1 + x) and exp(x) - 1
Asinh(x), Acosh(x) → log 2x for large x, which a GPU would square; Asinh is taken of |x|, and by its series near 0
Pow(0, y)          → 0 for y > 0; WebGPU gives nearly 1 for a small y
"""

import math
from collections.abc import Callable

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

NEAR_ZERO, LARGE = 0.01, 1e4


def _asinh(x: tf.Tensor) -> tf.Tensor:
    size = tf.abs(x)
    result = tf.where(size > LARGE, tf.math.log(size) + math.log(2), tf.asinh(size))
    return tf.where(size < NEAR_ZERO, x, tf.where(x < 0, -result, result))


FORMULAS: dict[str, Callable[..., tf.Tensor]] = {
    "Acosh": lambda x: tf.where(x > LARGE, tf.math.log(x) + math.log(2), tf.acosh(x)),
    "Asinh": _asinh,
    "Expm1": lambda x: tf.where(tf.abs(x) < NEAR_ZERO, x * (1 + x * 0.5), tf.math.expm1(x)),
    "Log1p": lambda x: tf.where(tf.abs(x) < NEAR_ZERO, x * (1 - x * 0.5), tf.math.log1p(x)),
    "Pow": lambda x, y: tf.where(tf.equal(x, 0) & (y > 0), tf.zeros([], x.dtype), tf.pow(x, y)),
    "Sign": lambda x: tf.where(x > 0, tf.ones([], x.dtype), tf.where(x < 0, -tf.ones([], x.dtype), x)),
}


def _needs_it(node: Node) -> bool:
    """The usual powers, such as the cube in GELU, are left as they are."""
    if node.op == "Pow":
        base, exponent = node.inputs
        if (base.is_constant and base.array.all()) or (exponent.is_constant and (abs(exponent.array) >= 0.5).all()):
            return False
    return bool(node.types[0].dtype.is_floating)


@rewrite(Op(FORMULAS, ..., where=_needs_it), once=True)
def guard_functions(found: Match) -> list[Value]:
    return emit_for(found.node, FORMULAS[found.node.op])
