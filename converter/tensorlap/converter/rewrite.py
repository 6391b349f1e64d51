"""Turn a pattern and a replacement into a pass."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import tensorflow as tf

from tensorlap.converter.graph import Graph, Node, Value, upstream
from tensorlap.converter.pattern import Match, Op, match
from tensorlap.converter.report import PassLog

Pass = Callable[[Graph], PassLog]
Replacement = Callable[[Match], Value | Sequence[Value]]

MAX_SWEEPS = 50


class Decline(Exception):
    """Raised by a replacement to leave a match as it is. The message is the reason, for the report."""


@dataclass(frozen=True)
class Rewrite:
    pattern: Op
    replace: Replacement

    def __call__(self, graph: Graph) -> PassLog:
        total = 0
        for _ in range(MAX_SWEEPS):
            count, declined = self._sweep(graph)
            if not count:
                return PassLog(self.replace.__name__, total, dict(declined))
            total += count
        raise RuntimeError(f"{self.replace.__name__} keeps matching its own output")

    def _sweep(self, graph: Graph) -> tuple[int, Counter[str]]:
        nodes = graph.nodes()
        known = dict.fromkeys(nodes)
        # Within a sweep these counts only grow. That can put a match off until the next, but never allow a bad one.
        readers = Counter([*(value for node in nodes for value in node.inputs), *graph.outputs.values()])
        replaced: dict[Value, Value] = {}
        count, declined = 0, Counter[str]()
        for node in nodes:
            node.inputs = [replaced.get(value, value) for value in node.inputs]
            if (found := match(self.pattern, node, readers)) is None:
                continue
            try:
                result = self.replace(found)
            except Decline as reason:
                declined[str(reason)] += 1
                continue
            values = [result] if isinstance(result, Value) else list(result)
            self._check_types(node, values)
            for added in upstream(values, known):
                known[added] = None
                readers.update(added.inputs)
            for old, new in zip(node.outputs, values, strict=True):
                replaced[old] = new
                readers[new] += readers[old]
            count += 1
        graph.outputs = {name: replaced.get(value, value) for name, value in graph.outputs.items()}
        return count, declined

    def _check_types(self, node: Node, values: list[Value]) -> None:
        for old, new in zip(node.types, (value.type for value in values), strict=True):
            if old.dtype != new.dtype or not tf.TensorShape(old.shape).is_compatible_with(new.shape):
                raise RuntimeError(f"{self.replace.__name__} changed {node} from {old} to {new}")


def rewrite(pattern: Op) -> Callable[[Replacement], Rewrite]:
    """Make a pass of a function that returns the values to stand in for a matched node's outputs."""
    return lambda replace: Rewrite(pattern, replace)
