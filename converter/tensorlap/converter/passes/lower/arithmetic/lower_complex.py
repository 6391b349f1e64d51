"""op(Complex(re, im)) → Complex(…, …) of real ops, until a real result takes the parts. WASM has no complex numbers."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit, same_op
from tensorlap.converter.graph.kernels import MOVES
from tensorlap.converter.graph.nodes import Node, Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.arithmetic.fourier import TRANSFORMS, Parts, times

# These treat the two parts alike and apart.
LINEAR = {
    *MOVES, "Add", "AddN", "AddV2", "ConcatV2", "Cumsum", "GatherNd", "Mean", "MirrorPad", "Neg", "Pack", "Pad",
    "PadV2", "Roll", "SelectV2", "Split", "Sub", "Sum", "ZerosLike",
}  # fmt: skip


def _quotient(a: Parts, b: Parts) -> Parts:
    re, im = times(a, Parts(b.re, -b.im))
    return Parts(re / (norm := b.re * b.re + b.im * b.im), im / norm)


FORMULAS: dict[str, Callable[..., Any]] = {
    "Angle": lambda z: tf.atan2(z.im, z.re),
    "ComplexAbs": lambda z: tf.sqrt(z.re * z.re + z.im * z.im),
    "Conj": lambda z: Parts(z.re, -z.im),
    "Exp": lambda z: Parts(tf.exp(z.re) * tf.cos(z.im), tf.exp(z.re) * tf.sin(z.im)),
    "Imag": lambda z: z.im,
    "Mul": times,
    "Real": lambda z: z.re,
    "RealDiv": _quotient,
    "Square": lambda z: times(z, z),
    **TRANSFORMS,
}


def _is_ready(node: Node) -> bool:
    operands = [value for value in node.inputs if value.type.dtype.is_complex]
    is_complex = bool(operands) or node.types[0].dtype.is_complex
    return is_complex and all(value.is_constant or value.node.op == "Complex" for value in operands)


@rewrite(Op({*FORMULAS, *LINEAR, "Cast", "Shape"}, ..., where=_is_ready))
def lower_complex(found: Match) -> list[Value]:
    node = found.node

    def formula(*tensors: tf.Tensor) -> list[tf.Tensor]:
        given = iter(tensors)
        inputs = [_joined(next(given), next(given)) if x.type.dtype.is_complex else next(given) for x in node.inputs]
        results = _apply(node, inputs)
        return [tf.complex(*result) if isinstance(result, Parts) else result for result in results]

    return emit(node.name, formula, *(part for value in node.inputs for part in _parts(value)))


def _parts(value: Value) -> list[Value]:
    if not value.type.dtype.is_complex:
        return [value]
    if value.is_constant:
        return [constant(part.copy(), value.node.name) for part in (value.array.real, value.array.imag)]
    return value.node.inputs


def _joined(re: tf.Tensor, im: tf.Tensor) -> Parts:
    """Complex broadcasts its parts, as in complex(x, 0)."""
    return Parts(re, im) if re.shape.as_list() == im.shape.as_list() else Parts(re + 0 * im, im + 0 * re)


def _apply(node: Node, inputs: list[Any]) -> list[Any]:
    x, dtype = inputs[0], node.types[0].dtype
    if node.op == "Shape":
        return [same_op(node, x.re)]
    if node.op == "Cast":
        re, im = x if isinstance(x, Parts) else (x, tf.zeros_like(x))
        real = dtype.real_dtype
        return [Parts(tf.cast(re, real), tf.cast(im, real)) if dtype.is_complex else tf.cast(re, dtype)]
    if node.op in FORMULAS:
        return [FORMULAS[node.op](*inputs)]
    sides = [same_op(node, *(x[side] if isinstance(x, Parts) else x for x in inputs)) for side in (0, 1)]
    return list(map(Parts, *map(tf.nest.flatten, sides)))
