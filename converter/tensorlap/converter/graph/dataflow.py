"""Find the loops and branches in a graph of TensorFlow 1's style, which freezing also makes of TensorFlow 2's.

    a loop:   Enter → Merge → Switch(LoopCond) → body → NextIteration → Merge again, or Switch → Exit
    a branch: Switch(predicate) → either side → Merge

Each becomes one step with blocks inside it, which the reader treats as it does a While or an If.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import tensorflow as tf

from tensorlap.common.errors import ConversionError

ENTERS, EXITS, MERGES = {"Enter", "RefEnter"}, {"Exit", "RefExit"}, {"Merge", "RefMerge"}
SWITCHES, NEXT_ITERATIONS = {"Switch", "RefSwitch", "_SwitchN"}, {"NextIteration", "RefNextIteration"}

Sides = dict[str, int]  # for each predicate, by name, the output of its Switches that a tensor comes from


@dataclass(frozen=True)
class Block:
    ops: Collection[tf.Operation]
    parameters: Sequence[tf.Tensor]  # the tensors that it reads and does not compute
    results: Sequence[tf.Tensor]


@dataclass(eq=False)
class Loop:
    name: str
    inputs: list[tf.Tensor]
    control_inputs: list[tf.Operation]
    exits: dict[tf.Operation, int]  # and the position of the variable that each gives
    cond: Block
    body: Block


@dataclass(eq=False)
class Branch:
    name: str
    inputs: list[tf.Tensor]  # the predicate, then the parameters of every side
    control_inputs: list[tf.Operation]
    merges: list[tf.Operation]
    sides: list[Block]  # false and true, or the cases in order


Step: TypeAlias = tf.Operation | Loop | Branch


def steps_of(block: Block, effects: Iterable[tf.Operation] = ()) -> Sequence[Step]:
    """In an order in which they can run. `effects` are ops to run though no result depends on them."""
    if not any(op.type in EXITS or op.type in MERGES for op in block.ops):
        return list(block.ops)
    inside, owners = set(block.ops), dict[tf.Operation, Step]()

    def owner(op: tf.Operation) -> Step | None:
        if op not in inside:
            return None
        if op.type in EXITS and op not in owners:
            loop = _loop_left_by(op)
            owners.update(dict.fromkeys(loop.exits, loop))
        return owners.get(op, op)

    roots = [*(tensor.op for tensor in block.results), *effects]
    for branch in _branches(_in_order(roots, owner), owner, block.ops):
        owners.update(dict.fromkeys(branch.merges, branch))
    return _in_order(roots, owner)


def _sources(step: Step) -> list[tf.Operation]:
    return [*(tensor.op for tensor in step.inputs), *step.control_inputs]


def _in_order(roots: Sequence[tf.Operation], owner: Callable[[tf.Operation], Step | None]) -> list[Step]:
    """All that the roots depend on, up to the ops that have no owner."""
    order: list[Step] = []
    seen: set[Step] = set()
    stack = [(owner(op), False) for op in reversed(roots)]
    while stack:
        step, sources_done = stack.pop()
        if step is not None and sources_done:
            order.append(step)
        elif step is not None and step not in seen:
            seen.add(step)
            stack += [(step, True), *((owner(op), False) for op in reversed(_sources(step)))]
    return order


def _loop_left_by(exit_op: tf.Operation) -> Loop:
    switch = exit_op.inputs[0].op
    if switch.type not in SWITCHES or (entry := _entry(switch.inputs[0].op)) is None:
        raise _unreadable(exit_op)
    frame, goes_on = entry.get_attr("frame_name"), switch.inputs[1]
    exits = {
        op: each.inputs[0].op for each in goes_on.consumers() for op in each.outputs[0].consumers() if op.type in EXITS
    }
    starts: dict[tf.Operation, tf.Operation] = {}  # for each variable's Merge or invariant's Enter, the Enter
    updates: dict[tf.Operation, tf.Tensor] = {}

    def owner(op: tf.Operation) -> tf.Operation | None:
        enter = op if op.type in ENTERS else _entry(op)
        if enter is None or enter.get_attr("frame_name") != frame:
            return op
        starts[op] = enter
        updates[op] = next((x for x in op.inputs if x.op.type in NEXT_ITERATIONS), op.outputs[0])
        return None

    # An update may read a variable that nothing had read before.
    ops, count = list[Step](), -1
    while count < len(starts):
        count = len(starts)
        ops = _in_order([goes_on.op, *exits.values(), *(update.op for update in updates.values())], owner)
    parameters, in_order = [op.outputs[0] for op in starts], _as_in_graph(ops, exit_op.graph.get_operations())
    return Loop(
        goes_on.op.name.rpartition("/")[0] or goes_on.op.name,
        [enter.inputs[0] for enter in starts.values()],
        [op for enter in starts.values() for op in enter.control_inputs],
        {op: list(starts).index(merge) for op, merge in exits.items()},
        Block(_as_in_graph(_in_order([goes_on.op], owner), in_order), parameters, [goes_on]),
        Block(in_order, parameters, list(updates.values())),
    )


def _entry(op: tf.Operation) -> tf.Operation | None:
    """The Enter before a loop's Merge."""
    if op.type not in MERGES or not any(x.op.type in NEXT_ITERATIONS for x in op.inputs):
        return None
    return next((x.op for x in op.inputs if x.op.type in ENTERS), None)


def _as_in_graph(some: Iterable[Step], every: Iterable[tf.Operation]) -> list[tf.Operation]:
    chosen = set(some)
    return [op for op in every if op in chosen]


def _branches(
    steps: Sequence[Step], owner: Callable[[tf.Operation], Step | None], ops: Collection[tf.Operation]
) -> list[Branch]:
    """Merges on one predicate share a branch if as many Merges lie before each, so that none depends on another."""
    sides: dict[Step | None, Sides] = {None: {}}
    depths: dict[Step | None, int] = {None: 0}
    groups: dict[tuple[str, int], list[tf.Operation]] = defaultdict(list)

    def sides_of(tensor: tf.Tensor) -> Sides:
        step = owner(tensor.op)
        is_switched = tensor.op.type in SWITCHES and step is tensor.op
        return sides[step] | {_predicate(tensor.op): tensor.value_index} if is_switched else sides[step]

    for step in steps:
        each = [*map(sides_of, step.inputs), *(sides[owner(op)] for op in step.control_inputs)]
        sides[step] = {predicate: side for own in each for predicate, side in own.items()}
        depths[step] = max((depths[owner(op)] for op in _sources(step)), default=0)
        if isinstance(step, tf.Operation) and step.type in MERGES and len(step.inputs) > 1:
            cases = set(range(len(step.inputs)))
            deciding = [name for name in sides[step] if {own.get(name) for own in each[: len(cases)]} == cases]
            if not deciding:
                raise _unreadable(step)
            del sides[step][deciding[-1]]
            depths[step] += 1
            groups[deciding[-1], depths[step]].append(step)

    def side_of(merges: list[tf.Operation], predicate: str, side: int) -> tuple[set[tf.Operation], list[tf.Tensor]]:
        def within(op: tf.Operation) -> tf.Operation | None:
            if (step := owner(op)) is None:
                return None
            is_own_switch = op.type in SWITCHES and _predicate(op) == predicate
            return op if step not in sides or is_own_switch or sides[step].get(predicate) == side else None

        results = [next(x for x in merge.inputs if sides_of(x)[predicate] == side) for merge in merges]
        return set(_in_order([x.op for x in results], within)), results

    branches = []
    for (predicate, _), merges in groups.items():
        parts = [side_of(merges, predicate, side) for side in range(len(merges[0].inputs))]
        inner = [_as_in_graph(own, ops) for own, _ in parts]
        outer = {
            x.name: x
            for in_order, (own, results) in zip(inner, parts, strict=True)
            for x in [*(x for op in in_order for x in op.inputs), *results]
            if x.op not in own
        }
        waited_for = [op for own in inner for each in own for op in each.control_inputs if op not in own]
        parameters = list(outer.values())
        switch = next(op for own in inner for op in own if op.type in SWITCHES and _predicate(op) == predicate)
        branches.append(
            Branch(
                merges[0].name.rpartition("/")[0] or merges[0].name,
                [switch.inputs[1], *parameters],
                waited_for,
                merges,
                [Block(in_order, parameters, results) for in_order, (_, results) in zip(inner, parts, strict=True)],
            )
        )
    return branches


def _predicate(switch: tf.Operation) -> str:
    tensor = switch.inputs[1]
    while tensor.op.type == "Identity" and not tensor.op.control_inputs:
        tensor = tensor.op.inputs[0]
    return str(tensor.name)


def _unreadable(op: tf.Operation) -> ConversionError:
    return ConversionError(
        f"{op.name} ends a loop or branch of a form that tf.while_loop and tf.cond do not make. "
        "Export the model again, with those."
    )
