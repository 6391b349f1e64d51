"""While(i < n) → Repeat: the same with its count, and with a graph for one step that does not depend on that

A step takes a row where the body gathers one at the counter, and gives a row where the body writes one into a list. Our
runtime plans it once, and repeats it. web/runtime/plan/ops/repeat.ts has the roles of the loop's variables. The
condition and the body stay, for the inputs with which a step cannot be planned.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.bodies import applied
from tensorlap.converter.graph.execution import run_body
from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import INPUT, WHILE, Graph, Node, TensorType, Value, placeholder, upstream
from tensorlap.converter.graph.pattern import Const, Match, Op, match
from tensorlap.converter.graph.rewrite import Decline, rewrite

Role = Literal["count", "counter", "sequence", "invariant", "carried", "list"]


def _number(wanted: int) -> Op:
    return Const(where=lambda node: node.array is not None and node.array.shape == () and node.array == wanted)


# These two are how lower_lists reads and writes a list.
READ = Op("GatherV2", "sequence", "index", _number(0), where=lambda node: not node.attrs["batch_dims"])
WRITE = Op(
    "SelectV2", Op("Reshape", Op("Equal", Op({"Const", "Range"}, ..., name="rows"), "index"), ...), "row", "list"
)
LENGTH = Op("StridedSlice", Op("Shape", "list"), Const("axis"), ...)


@rewrite(Op(WHILE, ...))
def count_loop(found: Match) -> list[Value]:
    loop = found.node
    cond, body = loop.bodies["cond"], loop.bodies["body"]
    if any("body" in node.bodies for node in body.all_nodes()):
        raise Decline("it holds another loop")
    roles = [_role(*each) for each in zip(loop.inputs, body.parameters, body.results, strict=True)]
    count = _count(loop, cond, roles)

    parameters = [placeholder(x.node.name, x.type) for x in body.parameters]
    step = Graph.body(parameters, applied(body, parameters))
    counters = {x for x, role in zip(parameters, roles, strict=True) if role == "counter"}
    roles = _take_lists(step, roles, counters)
    invariants = {
        x: given for x, given, role in zip(parameters, loop.inputs, roles, strict=True) if role == "invariant"
    }
    rows = _take_sequences(step, invariants, counters)

    added = [*rows.values(), count]
    results = [x for x, role in zip(step.results, roles, strict=True) if role in ("carried", "list")]
    passed_on, unread = ([placeholder(loop.name, x.type) for x in added] for _ in range(2))
    bodies = {
        "cond": Graph.body([*cond.parameters, *unread], cond.results),
        "body": Graph.body([*body.parameters, *passed_on], [*body.results, *passed_on]),
        "step": Graph.body([*parameters, *rows, placeholder(loop.name, count.type)], results),
    }
    roles += ["sequence"] * len(rows)
    roles.append("count")
    counted = replace(
        loop,
        op="Repeat",
        inputs=[*loop.inputs, *added],
        types=[*loop.types, *(x.type for x in added)],
        attrs={"roles": roles},
        bodies=bodies,
        meaning=functools.partial(_repeated, bodies, roles),
    )
    return counted.outputs[: len(loop.types)]


def _role(start: Value, parameter: Value, result: Value) -> Role:
    if result == parameter:
        return "invariant"
    rises = match(Op("AddV2", "x", _number(1)), result.node, {})
    starts_at_zero = start.is_constant and start.type.dtype.is_integer and start.array.shape == () and not start.array
    return "counter" if rises and rises["x"] == parameter and starts_at_zero else "carried"


def _count(loop: Node, cond: Graph, roles: Sequence[Role]) -> Value:
    """From a condition that holds while some counters are below some limits."""
    role_of = dict(zip(cond.parameters, roles, strict=True))

    def limits(holds: Value) -> list[Value]:
        if holds.node.op == "LogicalAnd":
            return [limit for x in holds.node.inputs for limit in limits(x)]
        if holds.node.op == "Less" and holds.type.rank == 0 and role_of.get(holds.node.inputs[0]) == "counter":
            limit = holds.node.inputs[1]
            if all(role_of[Value(node)] == "invariant" for node in upstream([limit]) if node.op == INPUT):
                return [limit]
        raise Decline("its number of steps is not known before it starts")

    outside = applied(Graph.body(cond.parameters, limits(cond.results[0])), loop.inputs)
    return emit(loop.name, lambda *each: functools.reduce(tf.minimum, each), *outside)[0]


def _is_counter(index: Value, counters: set[Value]) -> bool:
    plus_zero = match(Op("AddV2", "x", _number(0)), index.node, {})
    return (plus_zero["x"] if plus_zero else index) in counters


def _take_lists(step: Graph, roles: Sequence[Role], counters: set[Value]) -> list[Role]:
    """Has the step give only the row that it writes."""
    taken = list(roles)
    for index, (name, result) in enumerate(step.outputs.items()):
        if roles[index] != "carried" or (write := match(WRITE, result.node, {})) is None:
            continue
        if (
            write["list"] != step.parameters[index]
            or not _is_counter(write["index"], counters)
            or not _is_by_row(write)
        ):
            raise Decline("it does not write a list row by row")
        [step.outputs[name]] = emit(result.node.name, lambda row: tf.squeeze(row, 0), write["row"])
        taken[index] = "list"
    read = set(upstream(x for x, role in zip(step.results, taken, strict=True) if role in ("carried", "list")))
    if any(role == "list" and x.node in read for x, role in zip(step.parameters, taken, strict=True)):
        raise Decline("it reads a list that it writes")
    return taken


def _is_by_row(write: Match) -> bool:
    shape, rows = write["list"].type.shape, write["rows"]
    is_here, row = (x.type.shape for x in write.node.inputs[:2])
    if (
        not (shape and is_here and row)
        or is_here[1:] != (1,) * (len(shape) - 1)
        or (row[0], len(row)) != (1, len(shape))
    ):
        return False
    if rows.is_constant:
        return np.array_equal(rows.array, np.arange(shape[0] or 0))
    counts = match(Op("Range", _number(0), "length", _number(1)), rows.node, {})
    length = counts and match(LENGTH, counts["length"].node, {})
    return bool(length and length["list"] == write["list"] and length["axis"].array.tolist() == [0])


def _take_sequences(step: Graph, invariants: dict[Value, Value], counters: set[Value]) -> dict[Value, Value]:
    """Has the step take each row that it gathers. Gives those parameters, each with its sequence outside the loop."""
    rows: dict[Value, Value] = {}
    for node in step.nodes():
        read = match(READ, node, {})
        if read and _is_counter(read["index"], counters):
            sequence = read["sequence"]
            if outside := sequence if sequence.is_constant else invariants.get(sequence):
                row = placeholder(node.name, TensorType(sequence.type.dtype, node.types[0].shape))
                step.substitute({Value(node): row})
                rows[row] = outside
    return rows


def _repeated(bodies: dict[str, Graph], roles: Sequence[Role], *inputs: tf.Tensor) -> list[tf.Tensor]:
    """As the runtime does it."""
    count, values = int(inputs[-1]), list(inputs)
    if count < 2 or any(
        role in ("sequence", "list") and len(x) != count for x, role in zip(inputs, roles, strict=True)
    ):
        while run_body(bodies["cond"], values)[0]:
            values = run_body(bodies["body"], values)
        return values
    written = [index for index, role in enumerate(roles) if role in ("carried", "list")]
    lists: dict[int, list[tf.Tensor]] = {index: [] for index in written if roles[index] == "list"}
    for number in range(count):
        taken = [x[number] if role == "sequence" else x for x, role in zip(values, roles, strict=True)]
        for index, result in zip(written, run_body(bodies["step"], taken), strict=True):
            if index in lists:
                lists[index].append(result)
            else:
                values[index] = result
        values = [x + 1 if role == "counter" else x for x, role in zip(values, roles, strict=True)]
    for index, rows in lists.items():
        values[index] = tf.where(True, tf.stack(rows), values[index])  # which broadcasts, as the body's writes do
    return values
