"""a x · (1 + erf(b x)) → Gelu(√2 b x) · √2 a / b, and likewise for the form with tanh(b x + c x³)

Frameworks order these steps in many ways, and the layers around may have taken in their scales. So the pieces are
multiplied out, as a polynomial in x and in the curve's result, and known by its terms.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import tensorflow as tf

from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.targets.tensorlap.whole.layer import is_floating, layer, number_in, scaled

Polynomial = dict[tuple[int, int], float]  # coefficients, by the powers of x and of the curve's result

ARITHMETIC = {"Add", "AddV2", "Mul", "Neg", "Pow", "RealDiv", "Square", "Sub"}
MOST_STEPS = 7
ERF_SLOPE, TANH_SLOPE, TANH_CUBIC = math.sqrt(1 / 2), math.sqrt(2 / math.pi), 0.044715
ROUNDING = 1e-6


def gelu(x: tf.Tensor, *, approximate: bool) -> tf.Tensor:
    return tf.nn.gelu(x, approximate)


@rewrite(Op("Mul", ..., where=is_floating))
def find_gelu(found: Match) -> Value | None:
    root = Value(found.node)
    for curve in (each for each in _behind(root) if each.node.op in ("Erf", "Tanh")):
        for x in _behind(curve.node.inputs[0]):
            inner, outer = (_expanded(each, (x, curve), MOST_STEPS) for each in (curve.node.inputs[0], root))
            if inner is None or outer is None or outer.keys() != {(1, 0), (1, 1)} or not outer[1, 0]:
                continue
            # Both curves are odd, so 1 - erf(-u) is 1 + erf(u).
            sign, approximate = outer[1, 1] / outer[1, 0], curve.node.op == "Tanh"
            scale = sign * inner.get((1, 0), 0) / (TANH_SLOPE if approximate else ERF_SLOPE)
            cubic = {(3, 0): sign * TANH_SLOPE * TANH_CUBIC * scale**3} if approximate else {}
            if scale and math.isclose(abs(sign), 1, rel_tol=ROUNDING) and _agree(inner, {(1, 0): inner[1, 0], **cubic}):
                name = found.node.name
                whole = layer("Gelu", found.node, [scaled(x, scale, name)], gelu, approximate=approximate)
                return scaled(whole, 2 * outer[1, 0] / scale, name)
    return None


@rewrite(Op("Mul", Op("Mul", Op("Gelu", ..., name="gelu"), Const("inner"), sole=True), Const("outer")))
def merge_gelu_scales(found: Match) -> Value | None:
    """For a GELU that was halved last."""
    inner, outer = (number_in(found[name], found["gelu"]) for name in ("inner", "outer"))
    return None if inner is None or outer is None else scaled(found["gelu"], inner * outer, found.node.name)


def _behind(value: Value) -> Iterator[Value]:
    """It, and what a few steps of arithmetic make it from, the nearest first."""
    level = [value]
    for _ in range(MOST_STEPS):
        yield from level
        inputs = (x for each in level if each.node.op in ARITHMETIC for x in each.node.inputs)
        level = list(dict.fromkeys(x for x in inputs if not x.is_constant))


def _expanded(value: Value, unknowns: Sequence[Value], steps: int) -> Polynomial | None:
    if value in unknowns:
        return {(1, 0) if value == unknowns[0] else (0, 1): 1.0}
    if (number := number_in(value, unknowns[0])) is not None:
        return {(0, 0): number}
    if not steps or value.node.op not in ARITHMETIC:
        return None
    operands = []
    for x in value.node.inputs:
        if (operand := _expanded(x, unknowns, steps - 1)) is None:
            return None
        operands.append(operand)
    return _applied(value.node.op, operands[0], operands[-1])


def _applied(op: str, a: Polynomial, b: Polynomial) -> Polynomial | None:
    number = b[0, 0] if b.keys() == {(0, 0)} else None
    match op:
        case "Add" | "AddV2" | "Sub":
            sign = -1 if op == "Sub" else 1
            return {powers: a.get(powers, 0) + sign * b.get(powers, 0) for powers in a.keys() | b.keys()}
        case "Neg":
            return _product(a, {(0, 0): -1})
        case "Mul" | "Square":
            return _product(a, b)
        case "RealDiv" if number:
            return _product(a, {(0, 0): 1 / number})
        case "Pow" if number == 3:
            return _product(a, _product(a, a))
    return None


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    terms: Polynomial = defaultdict(float)
    for (i, j), first in a.items():
        for (k, m), second in b.items():
            terms[i + k, j + m] += first * second
    return {powers: coefficient for powers, coefficient in terms.items() if coefficient}


def _agree(a: Polynomial, b: Polynomial) -> bool:
    return a.keys() == b.keys() and all(math.isclose(a[each], b[each], rel_tol=ROUNDING) for each in a)
