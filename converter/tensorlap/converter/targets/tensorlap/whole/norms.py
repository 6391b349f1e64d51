"""d / √(mean(d²) + ε) → RmsNorm(d), or LayerNorm(x) where d = x - mean(x)

The scale and the shift that follow stay apart: the next layer has often taken them in, and otherwise they fuse.
"""

from collections.abc import Iterator

import tensorflow as tf

from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op, match
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.targets.tensorlap.whole.layer import is_floating, layer, number_in


def _mean(of: Op | str, axes: str) -> Op:
    return Op("Mean", of, Const(axes), where=lambda node: node.attrs["keep_dims"])


def _patterns() -> Iterator[Op]:
    two = Const(where=lambda node: node.array is not None and node.array.shape == () and node.array == 2)
    squares_of_d: list[tuple[Op, Op | str]] = [
        (Op("Square", "d"), "d"),
        (Op("Mul", "d", "d"), "d"),
        (Op("Pow", "d", two), "d"),
        (Op("SquaredDifference", "x", "mean"), Op("Sub", "x", "mean", name="d")),
    ]
    for square, d in squares_of_d:
        variance = Op({"Add", "AddV2"}, _mean(square, "axes"), Const("epsilon"))
        yield Op("Mul", d, Op("Rsqrt", variance))
        yield Op("Mul", d, Op("Reciprocal", Op("Sqrt", variance)))
        yield Op("RealDiv", d, Op("Sqrt", variance))


PATTERNS = list(_patterns())
CENTRED = Op("Sub", "x", _mean("x", "axes"))


def rms_norm(x: tf.Tensor, *, axes: list[int], epsilon: float) -> tf.Tensor:
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), axes, keepdims=True) + epsilon)


def layer_norm(x: tf.Tensor, *, axes: list[int], epsilon: float) -> tf.Tensor:
    return rms_norm(x - tf.reduce_mean(x, axes, keepdims=True), axes=axes, epsilon=epsilon)


@rewrite(Op({"Mul", "RealDiv"}, ..., where=is_floating))
def find_norm(root: Match) -> Value | None:
    found = next(filter(None, (match(pattern, root.node, root.readers) for pattern in PATTERNS)), None)
    if found is None or not (rank := found["d"].type.rank):
        return None
    if (epsilon := number_in(found["epsilon"], found["d"])) is None:
        return None
    axes = _axes(found, rank)
    centred = match(CENTRED, found["d"].node, root.readers)
    if centred and _axes(centred, rank) == axes:
        return layer("LayerNorm", root.node, [centred["x"]], layer_norm, axes=axes, epsilon=epsilon)
    return layer("RmsNorm", root.node, [found["d"]], rms_norm, axes=axes, epsilon=epsilon)


def _axes(found: Match, rank: int) -> list[int]:
    return sorted({int(axis) % rank for axis in found["axes"].array.flat})
