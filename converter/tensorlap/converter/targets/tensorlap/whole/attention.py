"""softmax(adjust(q @ kᵀ)) @ v → Attention(q, k, v, the operands of the adjustments)

The adjustments are any line of scales, biases and masks, causal ones too, and they keep their order. The weights may be
multiplied by a gate, as Keras's are by the mask, or have their NaNs replaced by zeros, as PyTorch's exporter writes.
Keys and values whose heads were repeated for a group of queries are taken from before that.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Graph, Node, Value
from tensorlap.converter.graph.pattern import Const, Match, Op, match
from tensorlap.converter.graph.rewrite import Rewrite, rewrite
from tensorlap.converter.report import PassLog
from tensorlap.converter.targets.tensorlap.whole.heads import HEADS, before_repeating
from tensorlap.converter.targets.tensorlap.whole.layer import is_floating, layer, number_in

PRODUCTS = {"BatchMatMulV2", "MatMul"}
MOST_ADJUSTMENTS = 8


@dataclass(frozen=True)
class Adjustment:
    ops: Sequence[str]
    positions: Sequence[int]  # where the scores may be among the op's inputs
    apply: Callable[..., tf.Tensor]  # to the scores, and the other inputs in their order
    operands: int


# web/runtime/plan/ops/attention.ts has the same.
ADJUSTMENTS = {
    "add": Adjustment(("Add", "AddV2"), (0, 1), tf.add, 1),
    "subtract": Adjustment(("Sub",), (0,), tf.subtract, 1),
    "multiply": Adjustment(("Mul",), (0, 1), tf.multiply, 1),
    "divide": Adjustment(("RealDiv",), (0,), tf.divide, 1),
    "keep_where": Adjustment(("SelectV2",), (1,), lambda scores, is_kept, fill: tf.where(is_kept, scores, fill), 2),
    "fill_where": Adjustment(("SelectV2",), (2,), lambda scores, is_lost, fill: tf.where(is_lost, fill, scores), 2),
    "tanh": Adjustment(("Tanh",), (0,), tf.tanh, 0),
}
Steps = list[tuple[str, list[Value]]]  # adjustments, with their operands

SOFTMAX = Op("Softmax", "scores", name="softmax")
ZERO = Const(where=lambda node: node.array is not None and node.array.shape == () and not node.array)
WEIGHTS = {
    "plain": Op("Softmax", "scores", sole=True),
    "gated": Op("Mul", Op("Softmax", "scores", sole=True), "gate", sole=True),
    "zeroes_nan": Op("SelectV2", Op("IsNan", SOFTMAX, sole=True), ZERO, "softmax", sole=True),
}


def attention(*inputs: tf.Tensor, adjustments: list[str], gated: bool, zeroes_nan: bool, group: int) -> tf.Tensor:
    queries, keys, values, *operands = inputs
    if group > 1:
        keys, values = (tf.repeat(x, group, HEADS) for x in (keys, values))
    scores = tf.matmul(queries, keys, transpose_b=True)
    for step in map(ADJUSTMENTS.__getitem__, adjustments):
        scores, operands = step.apply(scores, *operands[: step.operands]), operands[step.operands :]
    weights = tf.nn.softmax(scores)
    weights = tf.where(tf.math.is_nan(weights), tf.zeros([], weights.dtype), weights) if zeroes_nan else weights
    return (weights * operands[0] if gated else weights) @ values


def cached_attention(*inputs: tf.Tensor, adjustments: list[str], gated: bool, **settings: Any) -> tf.Tensor:
    """A last input says how many rows of the keys and values have been written."""
    *others, length = inputs
    gate = [others.pop()] if gated else []
    is_written = tf.range(others[1].shape[-2]) < length
    return attention(
        *others, is_written, -math.inf, *gate, adjustments=[*adjustments, "keep_where"], gated=gated, **settings
    )


@rewrite(Op("SelectV2", Op("LogicalAnd", Op("Fill", Op("Shape", "x"), Const("all")), "mask"), "x", "other"))
def drop_full_mask(found: Match) -> list[Value] | None:
    """Keras spreads its mask to the shape of the scores, which a select does by itself."""
    if not found["all"].array.all():
        return None
    return emit(found.node.name, tf.where, found["mask"], found["x"], found["other"])


def find_attention(graph: Graph) -> PassLog:
    measured = Counter(node.inputs[0] for node in graph.all_nodes() if node.op == "Shape")

    def find_attention(found: Match) -> Value | None:
        if found.node.inputs[0].node.op not in ("Mul", "SelectV2", "Softmax"):
            return None
        # A node that only measures a tensor does not need it computed.
        return _whole(found.node, Counter(found.readers) - measured)

    return Rewrite(Op(PRODUCTS, ..., where=is_floating), find_attention, once=True)(graph)


def _whole(mixing: Node, readers: Mapping[Value, int]) -> Value | None:
    weights, values = mixing.inputs
    forms = ((name, match(pattern, weights.node, readers)) for name, pattern in WEIGHTS.items())
    form, found = next(((name, found) for name, found in forms if found), (None, None))
    if found is None or _is_turned(mixing, 0) or (form == "zeroes_nan" and readers[found["softmax"]] > 2):
        return None
    scoring, steps = next(_ways_back(found["scores"], readers, MOST_ADJUSTMENTS), (None, []))
    if scoring is None or _is_turned(scoring, 0) or not all(x.type.rank for x in [*scoring.inputs, values]):
        return None

    (queries, query_scale), (keys, key_scale) = map(_unscaled, scoring.inputs)
    steps = [*query_scale, *key_scale, *steps]
    keys = keys if _is_turned(scoring, 1) else _transposed(keys)
    values = _transposed(values) if _is_turned(mixing, 1) else values
    (few_keys, group), (few_values, same_group) = before_repeating(keys), before_repeating(values)
    if group == same_group and _heads(queries) == _heads(keys) == _heads(values):
        keys, values = few_keys, few_values
    else:
        group = 1
    operands = [*(x for _, own in steps for x in own), *([found["gate"]] if form == "gated" else [])]
    return layer(
        "Attention",
        mixing,
        [queries, keys, values, *operands],
        attention,
        adjustments=[name for name, _ in steps],
        gated=form == "gated",
        zeroes_nan=form == "zeroes_nan",
        group=group,
    )


def _ways_back(scores: Value, readers: Mapping[Value, int], most_steps: int) -> Iterator[tuple[Node, Steps]]:
    """Each product from which adjustments lead to these scores, and nowhere else."""
    node = scores.node
    if readers[scores] > 1:
        return
    if node.op in PRODUCTS and not node.inputs[1].is_constant:
        yield node, []
    for name, step in ADJUSTMENTS.items() if most_steps else ():
        for position in step.positions if node.op in step.ops else ():
            for product, earlier in _ways_back(node.inputs[position], readers, most_steps - 1):
                yield product, [*earlier, (name, node.inputs[:position] + node.inputs[position + 1 :])]


def _unscaled(x: Value) -> tuple[Value, Steps]:
    """A scale on the queries or the keys costs less on the scores, where it needs no kernel."""
    for source, factor in (x.node.inputs, x.node.inputs[::-1]) if x.node.op == "Mul" else ():
        if number_in(factor, source) is not None:
            return source, [("multiply", [factor])]
    return x, []


def _is_turned(product: Node, position: int) -> bool:
    return any(product.attrs.get(names[position]) for names in (("adj_x", "adj_y"), ("transpose_a", "transpose_b")))


def _transposed(x: Value) -> Value:
    return emit(x.node.name, tf.linalg.matrix_transpose, x)[0]


def _heads(x: Value) -> int | None:
    shape = x.type.shape or ()
    return shape[HEADS] if len(shape) >= -HEADS else None
