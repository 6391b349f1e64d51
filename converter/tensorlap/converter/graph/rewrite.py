"""Turn a pattern and a replacement into a pass, and run passes in order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import tensorflow as tf

from tensorlap.converter.graph.nodes import Graph, Node, Value, upstream
from tensorlap.converter.graph.pattern import Match, Op, match
from tensorlap.converter.report import PassLog

Pass = Callable[[Graph], PassLog]
Replacement = Callable[[Match], Value | Sequence[Value] | None]  # None: there turned out to be nothing to do

Site = tuple[str, str]  # a pass, and the name of the node that it rewrote

MAX_SWEEPS = 50


class Decline(Exception):
    """Raised by a replacement to leave a match as it is. The message is the reason, for the report."""


@dataclass(frozen=True)
class Gate:
    """Says which rewrites may be made, and lists those that were, in order."""

    permits: Callable[[Site], bool] = field(default=lambda site: True)
    made: list[Site] = field(default_factory=list)


@dataclass(frozen=True)
class Rewrite:
    pattern: Op
    replace: Replacement
    once: bool

    def __call__(self, graph: Graph, gate: Gate | None = None) -> PassLog:
        total, all_declined = 0, Counter[str]()
        for each in graph.with_bodies():
            for _ in range(MAX_SWEEPS):
                count, declined = self._sweep(each, gate or Gate())
                total += count
                if self.once or not count:
                    break
            else:
                raise RuntimeError(f"{self.replace.__name__} keeps matching its own output")
            all_declined += declined
        return PassLog(self.replace.__name__, total, dict(all_declined))

    def _sweep(self, graph: Graph, gate: Gate) -> tuple[int, Counter[str]]:
        nodes = graph.nodes()
        count, declined = 0, Counter[str]()
        if self.pattern.kinds is not None and not any(node.op in self.pattern.kinds for node in nodes):
            return count, declined
        known = dict.fromkeys(nodes)
        # Within a sweep these counts only grow. That can put a match off until the next, but never allow a bad one.
        readers = Counter([*(value for node in nodes for value in node.inputs), *graph.outputs.values()])
        replaced: dict[Value, Value] = {}
        for node in nodes:
            if replaced:
                node.inputs = [replaced.get(value, value) for value in node.inputs]
            if (found := match(self.pattern, node, readers)) is None:
                continue
            site = self.replace.__name__, node.name
            try:
                if not gate.permits(site):
                    raise Decline("it would change the answers too much")
                result = self.replace(found)
            except Decline as reason:
                node.declined = str(reason)
                declined[node.declined] += 1
                continue
            if result is None:
                continue
            values = [result] if isinstance(result, Value) else list(result)
            self._carry_types(node, values)
            for added in upstream(values, known):
                known[added] = None
                readers.update(added.inputs)
            for old, new in zip(node.outputs, values, strict=True):
                replaced[old] = new
                readers[new] += readers[old]
            if all(new.node is not node and not new.node.successors for new in values):
                node.successors = values
            count += 1
            gate.made.append(site)
        graph.outputs = {name: replaced.get(value, value) for name, value in graph.outputs.items()}
        return count, declined

    def _carry_types(self, node: Node, values: list[Value]) -> None:
        for old, new in zip(node.types, values, strict=True):
            if old.dtype != new.type.dtype or not tf.TensorShape(old.shape).is_compatible_with(new.type.shape):
                raise RuntimeError(f"{self.replace.__name__} changed {node} from {old} to {new.type}")
            if new.node.inputs:
                new.type = new.type.refined(old)


def rewrite(pattern: Op, once: bool = False) -> Callable[[Replacement], Rewrite]:
    """Make a pass of a function that returns the values to stand in for a matched node's outputs.

    With `once` it makes a single sweep, so its replacement may hold what it matches.
    """
    return lambda replace: Rewrite(pattern, replace, once)


@dataclass(frozen=True)
class Repeat:
    """Run `passes` until they change nothing, and `then` after each round that did."""

    passes: Sequence[Pass | Repeat]
    then: Sequence[Pass | Repeat] = ()


Steps = tuple[Pass | Repeat, ...]


def run_passes(steps: Sequence[Pass | Repeat], graph: Graph, logs: dict[str, PassLog], gate: Gate | None = None) -> int:
    """Adds to each pass's log. Returns how many changes were made."""
    total = 0
    for step in steps:
        if isinstance(step, Repeat):
            for _ in range(MAX_SWEEPS):
                if not (changes := run_passes(step.passes, graph, logs, gate)):
                    break
                total += changes + run_passes(step.then, graph, logs, gate)
            else:
                raise RuntimeError("the passes keep undoing each other")
        else:
            log = _run_pass(step, graph, gate or Gate())
            earlier = logs[log.name].rewrites if log.name in logs else 0
            logs[log.name] = PassLog(log.name, earlier + log.rewrites, log.declined)
            total += log.rewrites
    return total


def _run_pass(step: Pass, graph: Graph, gate: Gate) -> PassLog:
    """A pass with no pattern is one site."""
    if isinstance(step, Rewrite):
        return step(graph, gate)
    site = step.__name__, ""
    log = step(graph) if gate.permits(site) else PassLog(step.__name__, 0, {})
    if log.rewrites:
        gate.made.append(site)
    return log
