"""x · cos + Concat(-x₂, x₁) · sin → Rotary(x, cos, sin), where x₁ and x₂ are the halves of the last axis"""

import tensorflow as tf

from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.targets.tensorlap.whole.layer import is_floating, layer
from tensorlap.converter.targets.tensorlap.whole.moves import acts_as

TURNED = Op("ConcatV2", Op("Neg", "second"), "first", Const(), name="turned")


def turned(x: tf.Tensor) -> tf.Tensor:
    first, second = tf.split(x, 2, -1)
    return tf.concat([-second, first], -1)


def rotary(x: tf.Tensor, cos: tf.Tensor, sin: tf.Tensor) -> tf.Tensor:
    return x * cos + turned(x) * sin


@rewrite(Op({"Add", "AddV2"}, Op("Mul", "a", "b"), Op("Mul", TURNED, "sin"), where=is_floating))
def find_rotary(found: Match) -> Value | None:
    for x, cos in ((found["a"], found["b"]), (found["b"], found["a"])):
        width = x.type.shape[-1] if x.type.shape else None
        if width and width % 2 == 0 and acts_as(turned, x, found["turned"]):
            return layer("Rotary", found.node, [x, cos, found["sin"]], rotary)
    return None
