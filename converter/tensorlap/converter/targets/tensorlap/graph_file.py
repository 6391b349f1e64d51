"""From our runtime's graph to its file, whose format docs/bundles.md describes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tensorlap.bundle.guards import Guard
from tensorlap.bundle.own_graph import GRAPH_FORMAT
from tensorlap.bundle.tfjs_model import Json, with_hashes
from tensorlap.converter.arrays import Array, State
from tensorlap.converter.graph.fork import latest
from tensorlap.converter.graph.kernels import browser_type
from tensorlap.converter.graph.nodes import INPUT, Graph, Node, Value
from tensorlap.converter.quantise.encodings import Packed
from tensorlap.converter.targets.names import Names, type_name
from tensorlap.converter.targets.overflow import overflow_mark
from tensorlap.converter.targets.shards import planned_first, write_shards
from tensorlap.converter.targets.tensorlap.constants import AS_STORED, Constants
from tensorlap.converter.targets.tensorlap.entries import Entry
from tensorlap.converter.targets.tensorlap.lowering import OwnGraph
from tensorlap.converter.targets.tensorlap.sizes import name_sizes

OWN_GROUP = 2  # of shards; the first is model.json's


class GraphFile:
    def __init__(
        self,
        own: OwnGraph,
        tfjs_names: Mapping[Node, str],
        tfjs_weights: Mapping[str, Array],
        state: Sequence[State],
        guards: Sequence[Guard],
        packed: Mapping[Node, Packed] | None = None,
    ) -> None:
        """`packed` has those of its own weights that are quantised, and expanded as they arrive."""
        self._packed = packed or {}
        self.constants = Constants(tfjs_weights)
        self._graph = graph = own.graph
        self._name = Names()
        self._twins = _twins(own.originals, tfjs_names)
        others = [each.with_caches for each in own.entries.values()]
        inputs = {name: x for each in own.entries.values() for name, x in each.graph.inputs.items()}
        self._sizes = name_sizes(graph.inputs | inputs, guards)
        for name, value in graph.inputs.items():
            self._name(value.node, name)
        entries = {"main": self._entry([]), **({"stream": self._entry(state)} if state else {})}
        entries |= {name: self._further_entry(each) for name, each in own.entries.items()}
        self._document = {
            "format": GRAPH_FORMAT,
            "sizes": {each.name: {"least": each.least, "most": each.most} for each in self._sizes.values()},
            "state": {each.input: self._variable(each) for each in state},
            "entries": entries,
            "nodes": self._nodes(Graph.body(graph.parameters, [y for each in [graph, *others] for y in each.results])),
            "constants": self.constants.entries,
        }

    def weight_of(self, constant: Node) -> str | None:
        weight: str | None = self.constants.entries[self._name(constant)].get("weight")
        return weight

    def write_weights(self, shard_bytes: int, folder: Path) -> Json:
        """Those that model.json lacks. Returns the whole document."""
        weights = planned_first(self.constants.own) | self.constants.words
        packed = {str(self.weight_of(node)): each for node, each in self._packed.items()}
        groups = with_hashes(write_shards(weights, packed, shard_bytes, folder, OWN_GROUP), folder) if weights else []
        for group in groups:
            group["weights"] = list(map(_with_encoding, group["weights"]))
        return self._document | {"groups": groups}

    def _entry(self, kept: Sequence[State]) -> Json:
        inputs, outputs = self._graph.inputs, self._graph.outputs
        hidden_inputs, hidden_outputs = {each.input for each in kept}, {each.output for each in kept}
        return {
            "inputs": [self._port(name, x, is_input=True) for name, x in inputs.items() if name not in hidden_inputs],
            "outputs": [self._port(name, y) for name, y in outputs.items() if name not in hidden_outputs],
            "state": [
                {
                    "name": each.input,
                    "before": self._tensor(inputs[each.input]),
                    "after": self._tensor(outputs[each.output]),
                }
                for each in kept
            ],
        }

    def _further_entry(self, entry: Entry) -> Json:
        caches = [
            {"name": each.name, "shape": each.shape, "before": self._tensor(each.before)}
            | ({"after": self._tensor(each.after)} if each.after else {})
            for each in entry.caches
        ]
        return {
            "inputs": [self._port(name, x, is_input=True) for name, x in entry.graph.inputs.items()],
            "outputs": [self._port(name, y) for name, y in entry.graph.outputs.items()],
            "state": [],
        } | ({"caches": caches} if caches else {})

    def _port(self, name: str, value: Value, is_input: bool = False) -> Json:
        shape = value.type.shape and [
            self._sizes[name, axis].name if is_input and size is None else size
            for axis, size in enumerate(value.type.shape)
        ]
        return {"name": name, "dtype": browser_type(value.type.dtype), "shape": shape, "tensor": self._tensor(value)}

    def _variable(self, state: State) -> Json:
        return state.described() | {"keeps_shape": self._graph.outputs[state.output].type.shape == state.initial.shape}

    def _nodes(self, graph: Graph) -> list[Json]:
        nodes = []
        for node in graph.nodes():
            name = self._name(node, node.name)
            if node.array is not None and name not in self.constants.entries:
                self._add_constant(name, node, node.array)
            if node.array is not None or node.op == INPUT:
                continue
            more = {
                "attrs": _attributes(node),
                "bodies": {key: self._body(body) for key, body in node.bodies.items()},
                "tfjs": self._twins.get(node),
            }
            inputs = list(map(self._tensor, node.inputs))
            nodes.append({"name": name, "op": node.op, "inputs": inputs} | {key: x for key, x in more.items() if x})
        return nodes

    def _add_constant(self, name: str, node: Node, array: Array) -> None:
        if AS_STORED in node.attrs:
            self.constants.add_words(name, array, node.attrs[AS_STORED])
        elif node in self._packed:
            self.constants.add_packed(name, array)
        else:
            self.constants.add(name, array)

    def _body(self, body: Graph) -> Json:
        parameters, results = (list(map(self._tensor, side)) for side in (body.parameters, body.results))
        return {"parameters": parameters, "nodes": self._nodes(body), "results": results}

    def _tensor(self, value: Value) -> str:
        return f"{self._name(value.node, value.node.name)}:{value.index}"


def _with_encoding(spec: Json) -> Json:
    settings = dict(spec.get("quantization", {}))
    kind = settings.pop("dtype", spec["dtype"])
    return {key: spec[key] for key in ("name", "shape", "dtype")} | {"encoding": {"kind": kind, **settings}}


def _attributes(node: Node) -> Json:
    """The runtime knows each tensor's type, so only a cast names one."""
    attrs: dict[str, Any] = {key: value for key, value in sorted(node.attrs.items()) if _is_plain(value)}
    return attrs | ({"DstT": type_name(node.types[0].dtype)} if node.op == "Cast" else {}) | overflow_mark(node)


def _is_plain(attribute: object) -> bool:
    return all(map(_is_plain, attribute)) if isinstance(attribute, list) else isinstance(attribute, int | float | str)


def _twins(originals: Mapping[Node, Node], tfjs_names: Mapping[Node, str]) -> dict[Node, str]:
    """The nodes whose values a node of model.json has too, though either target may have rewritten them."""
    twins = {}
    for copy, original in originals.items():
        ours, theirs = (latest(Value(node)) for node in (copy, original))
        is_untouched = (ours.node, theirs.node) == (copy, original)
        if theirs.node in tfjs_names and (is_untouched or len(ours.node.types) == len(theirs.node.types) == 1):
            twins[ours.node] = tfjs_names[theirs.node]
    return twins
