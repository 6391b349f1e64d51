"""The further ways to call a model. They share its nodes, and an input of theirs may be any tensor among those."""

from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass

import numpy as np

from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.nodes import Graph, Value


@dataclass(frozen=True)
class Cache:
    """Entries share those that have the same name."""

    name: str
    shape: tuple[int, ...]
    before: Value
    after: Value | None  # None if the entry only reads it


@dataclass(frozen=True)
class Entry:
    graph: Graph
    caches: Sequence[Cache] = ()

    @property
    def with_caches(self) -> Graph:
        """With those as further inputs and outputs."""
        inputs = self.graph.inputs | {each.name: each.before for each in self.caches}
        return Graph(inputs, self.graph.outputs | {each.name: each.after for each in self.caches if each.after})

    def run(self, feed: Feed, kept: MutableMapping[str, Array]) -> dict[str, Array]:
        """It keeps the caches in `kept`."""
        empty = {each.name: np.zeros(each.shape, np.float32) for each in self.caches if each.name not in kept}
        outputs = run_graph(self.with_caches, {**empty, **kept, **feed})
        kept.update({each.name: outputs.pop(each.name) for each in self.caches if each.after})
        return outputs
