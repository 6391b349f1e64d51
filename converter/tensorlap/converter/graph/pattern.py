"""Patterns over the graph, for rewrites to match.

    Op("Mul", Op("Conv2D", "x", Const("kernel"), sole=True), Const("scale"))

A string matches any value and binds it to that name. A name used twice must be the same value both times.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import EllipsisType

from tensorlap.converter.graph.nodes import CONSTANT, Node, Value

COMMUTATIVE = {"Add", "AddV2", "Mul", "Maximum", "Minimum", "SquaredDifference", "Equal", "NotEqual"}

Bindings = dict[str, Value]


class Op:
    """Matches a node.

    Args:
        kinds: An op's name, several, or None for any op.
        inputs: One pattern for each input. A last `...` allows more inputs. Commutative ops match either way round.
        name: Binds the value that was matched.
        sole: Only if nothing else reads the value, so that replacing its reader leaves no copy of the work.
        where: A further test on the node.
    """

    def __init__(
        self,
        kinds: str | Collection[str] | None,
        *inputs: Op | str | EllipsisType,
        name: str | None = None,
        sole: bool = False,
        where: Callable[[Node], bool] | None = None,
    ) -> None:
        self.kinds = {kinds} if isinstance(kinds, str) else kinds
        self.inputs = [pattern for pattern in inputs if not isinstance(pattern, EllipsisType)]
        self.allows_more = len(self.inputs) < len(inputs)
        self.name = name
        self.sole = sole
        self.where = where


class Const(Op):
    def __init__(self, name: str | None = None, where: Callable[[Node], bool] | None = None) -> None:
        super().__init__(CONSTANT, name=name, where=where)


@dataclass(frozen=True)
class Match:
    node: Node
    bindings: Bindings
    readers: Mapping[Value, int]

    def is_read(self, index: int) -> bool:
        """Whether anything reads that output of the node."""
        return self.readers.get(Value(self.node, index), 0) > 0

    def __getitem__(self, name: str) -> Value:
        return self.bindings[name]


def match(pattern: Op, node: Node, readers: Mapping[Value, int]) -> Match | None:
    bindings = next(_match(pattern, Value(node), {}, readers), None)
    return None if bindings is None else Match(node, bindings, readers)


def _match(pattern: Op | str, value: Value, bound: Bindings, readers: Mapping[Value, int]) -> Iterator[Bindings]:
    """Every way to match, so that a choice made at one commutative op can be undone at a later one."""
    if isinstance(pattern, str):
        if bound.get(pattern, value) == value:
            yield {**bound, pattern: value}
        return
    node = value.node
    extra_inputs = len(node.inputs) - len(pattern.inputs)
    if (
        (pattern.kinds is not None and node.op not in pattern.kinds)
        or extra_inputs < 0
        or (extra_inputs and not pattern.allows_more)
        or (pattern.sole and readers.get(value, 0) > 1)
        or (pattern.where and not pattern.where(node))
    ):
        return
    for with_name in _match(pattern.name, value, bound, readers) if pattern.name else [bound]:
        for inputs in [node.inputs, node.inputs[::-1]] if node.op in COMMUTATIVE else [node.inputs]:
            yield from _match_all(pattern.inputs, inputs, with_name, readers)


def _match_all(
    patterns: Sequence[Op | str], values: Sequence[Value], bound: Bindings, readers: Mapping[Value, int]
) -> Iterator[Bindings]:
    if not patterns:
        yield bound
        return
    for so_far in _match(patterns[0], values[0], bound, readers):
        yield from _match_all(patterns[1:], values[1:], so_far, readers)
