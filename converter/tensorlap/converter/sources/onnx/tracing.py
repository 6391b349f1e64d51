"""From an ONNX graph to ours, by way of one TensorFlow graph in which each op's function runs."""

import functools
import inspect
from collections import ChainMap
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any

import numpy as np
import onnx
import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.graph.nodes import Node, TensorType, Value, constant
from tensorlap.converter.graph.reader import read_graph
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.passes.tidy.fold_constants import ALWAYS_SMALL_VALUES
from tensorlap.converter.sources.onnx.files import OnnxModel, opset_of
from tensorlap.converter.sources.onnx.names import op_name, scope_of
from tensorlap.converter.sources.onnx.ops.operands import TYPES, dtype_of, is_constant
from tensorlap.converter.sources.onnx.ops.table import HINTS, OPS
from tensorlap.converter.sources.onnx.size_arithmetic import on_sizes
from tensorlap.converter.sources.pins import pin_flags

Tensors = MutableMapping[str, Any]  # by ONNX's names; a constant is an eager tensor

MISFITS = (Decline, ValueError, TypeError, IndexError, KeyError, AttributeError, ZeroDivisionError, tf.errors.OpError)


def declared_type(value: onnx.ValueInfoProto) -> TensorType:
    if not value.type.HasField("tensor_type"):
        raise Decline("it is a sequence, a map or optional")
    own = value.type.tensor_type
    return TensorType(dtype_of(own.elem_type), tuple(map(_size_of, own.shape.dim)) if own.HasField("shape") else None)


def _size_of(size: onnx.TensorShapeProto.Dimension) -> int | None:
    """PyTorch gives a size that it could not keep free a name, which is its number."""
    if size.dim_param.isdecimal():
        return int(size.dim_param)
    return size.dim_value if size.HasField("dim_value") and size.dim_value >= 0 else None


def trace(
    model: OnnxModel, inputs: dict[str, Value], pins: Feed, marked: Sequence[str], as_pytorch: bool
) -> dict[str, Value]:
    """Its outputs. The tensors that `marked` names get nodes of those names, to cut at. It empties `model.weights`."""
    tracer, graph = _Tracer(model, list(inputs), marked, as_pytorch), model.proto.graph

    def whole(*arguments: tf.Tensor) -> list[tf.Tensor]:
        tensors = dict(zip(inputs, arguments, strict=True))
        tensors |= {name: tracer.constant(name, array) for name, array in pins.items()}
        while model.weights:
            name, array = model.weights.popitem()
            tensors[name] = tracer.constant(name, array)
        results = tracer.run(graph, tensors)
        if loose := [value.name for value, x in zip(graph.output, results, strict=True) if not tf.is_tensor(x)]:
            raise ConversionError(f"The output {loose[0]} is not a tensor. Export the model with tensors alone.")
        return [tf.identity(x) for x in [*results, *(x for _, fed, _ in tracer.stand_ins for x in fed)]]

    specs = [tf.TensorSpec(value.type.shape, value.type.dtype) for value in inputs.values()]
    body = tf.compat.v1.wrap_function(whole, specs).graph
    given = {x.op.name: value for x, value in zip(body.inputs, inputs.values(), strict=False)}
    given |= {
        x.op.name: constant(_view(own), tracer.names.get(id(own), x.op.name), own.dtype) for own, x in body.captures
    }
    given |= {
        x.op.name: value for node, _, made in tracer.stand_ins for x, value in zip(made, node.outputs, strict=True)
    }
    results = iter([value.node.inputs[0] for value in read_graph(body, given, body.outputs)])
    outputs = {value.name: next(results) for value in graph.output}
    for node, fed, _ in tracer.stand_ins:
        node.inputs = [next(results) for _ in fed]
    return outputs


def _view(tensor: tf.Tensor) -> Array:
    return np.asarray(memoryview(tensor) if tensor.dtype == tf.float32 else tensor.numpy())


class _Tracer:
    def __init__(self, model: OnnxModel, inputs: Sequence[str], marked: Sequence[str], as_pytorch: bool) -> None:
        self._inputs = inputs
        self._model, self._marked, self._as_pytorch = model.proto, marked, as_pytorch
        self._opset = opset_of(model.proto)
        self.names: dict[int, str] = {}  # of the weights, by identity
        # Nodes that TensorFlow's graph cannot hold, with their inputs and the placeholders for their outputs there.
        self.stand_ins: list[tuple[Node, list[tf.Tensor], list[tf.Tensor]]] = []
        self._outermost: tf.Graph | None = None
        self._causes: dict[str, Node] = {}  # for tensors whose shape was lost to an obstacle

    def constant(self, name: str, array: Array) -> tf.Tensor | Decline:
        try:
            dtype = dtype_of(onnx.helper.np_dtype_to_tensor_dtype(array.dtype))
        except Decline as reason:
            return reason  # the op that reads it is named
        with tf.init_scope():
            tensor = tf.constant(array, dtype)
        self.names[id(tensor)] = name
        return tensor

    def run(self, graph: onnx.GraphProto, tensors: Tensors) -> list[Any]:
        self._outermost = self._outermost or tf.compat.v1.get_default_graph()
        for tensor in graph.initializer:
            tensors[tensor.name] = self.constant(tensor.name, onnx.numpy_helper.to_array(tensor))
        for node in graph.node:
            if missing := [name for name in node.input if name and name not in tensors]:
                raise ConversionError(
                    f"{scope_of(node)} reads {missing[0]}, which nothing before it makes. Export the model again."
                )
            inputs = [tensors[name] if name else None for name in node.input]
            with tf.compat.v1.get_default_graph().name_scope(f"{scope_of(node)}/"):
                try:
                    outputs = self._outputs(node, inputs, tensors)
                except MISFITS as error:
                    if graph is not self._model.graph:
                        raise Decline(f"of its {op_name(node)}: {_reason(error)}") from error
                    outputs = self._obstacle(node, inputs, _reason(error))
            if cause := next((self._causes[name] for name in node.input if name in self._causes), None):
                made = zip(node.output, outputs, strict=False)
                self._causes |= {name: cause for name, x in made if tf.is_tensor(x) and x.shape.rank is None}
            tensors.update((name, self._mark(name, x)) for name, x in zip(node.output, outputs, strict=False) if name)
        if missing := [value.name for value in graph.output if value.name not in tensors]:
            raise ConversionError(f"Nothing in the model makes its output {missing[0]}. Export it again.")
        return [tensors[value.name] for value in graph.output]

    def _outputs(self, node: onnx.NodeProto, inputs: list[Any], tensors: Tensors) -> list[Any]:
        if (function := OPS.get(op := op_name(node))) is None:
            raise Decline("tensorlap does not import that op. Replace that step")
        if unfit := [x for x in inputs if isinstance(x, Decline)]:
            raise unfit[0]
        settings = self._settings(node, function, tensors)

        def run(*arguments: Any) -> list[Any]:
            result = function(*arguments, **settings)
            return result if isinstance(result, list) else [result]

        outputs = on_sizes(op, run, inputs) or run(*inputs)
        if any(
            name and (at >= len(outputs) or outputs[at] is None)
            for at, name in enumerate(node.output)
            if op != "Optional"
        ):
            raise Decline("it gives outputs that only training or a cache of earlier calls needs")
        # Later ops need their settings as numbers.
        is_fixed = all(x is None or is_constant(x) for x in inputs) and not any(map(callable, settings.values()))
        if is_fixed and all(map(_is_small, outputs)) and not all(map(is_constant, outputs)):
            with tf.init_scope(), tf.device("/CPU:0"):
                return run(*inputs)
        return outputs

    def _settings(self, node: onnx.NodeProto, function: Callable[..., Any], tensors: Tensors) -> dict[str, Any]:
        """An attribute that the function does not know would change the answer, unless it has its default."""
        versions = {each.domain: each.version for each in self._model.opset_import}
        defaults = _defaults(node.op_type, versions.get(node.domain, self._opset), node.domain.removesuffix("ai.onnx"))
        own = {attribute.name: self._attribute(attribute, tensors) for attribute in node.attribute}
        names, takes_any = _parameters(function)
        settings = {}
        for name, value in (defaults | own).items():
            if name in names or (takes_any and name not in HINTS):
                settings[name] = value
            elif name not in HINTS and value != defaults.get(name):
                raise Decline(f"its attribute {name} is {value}")
        count = max(at + 1 for at, name in enumerate(node.output) if name or not at)
        asked: dict[str, Any] = {"opset": self._opset, "outputs": count, "as_pytorch": self._as_pytorch}
        asked["own_node"] = functools.partial(self._own_node, scope_of(node))
        return settings | {name: value for name, value in asked.items() if name in names}

    def _attribute(self, attribute: onnx.AttributeProto, tensors: Tensors) -> Any:
        value = _plain(attribute)
        if isinstance(value, onnx.TensorProto):
            if isinstance(
                tensor := self.constant(value.name or "constant", onnx.numpy_helper.to_array(value)), Decline
            ):
                raise tensor
            return tensor
        if isinstance(value, onnx.GraphProto):
            names = [each.name for each in value.input]
            return lambda *given: self.run(value, ChainMap(dict(zip(names, given, strict=True)), tensors))
        return value

    def _own_node(
        self,
        name: str,
        op: str,
        inputs: list[tf.Tensor],
        result: TensorType,
        meaning: Callable[..., tf.Tensor] | None = None,
        **attrs: Any,
    ) -> tf.Tensor:
        if tf.compat.v1.get_default_graph() is not self._outermost:
            raise Decline("it is inside a loop or branch")
        node = Node(op, name, [], [result], attrs, meaning=meaning and functools.partial(meaning, **attrs))
        self.stand_ins.append((node, inputs, [stand_in := tf.compat.v1.placeholder(result.dtype, result.shape)]))
        return stand_in

    def _mark(self, name: str, x: Any) -> Any:
        if name not in self._marked or not tf.is_tensor(x):
            return x
        node = Node("Identity", name, [], [TensorType.of(x)], {"T": x.dtype})
        self.stand_ins.append((node, [x], [stand_in := tf.compat.v1.placeholder(x.dtype, x.shape)]))
        return stand_in

    def _obstacle(self, node: onnx.NodeProto, inputs: list[Any], reason: str) -> list[tf.Tensor]:
        """It stays as a node, so that a refusal can list it and a cut can avoid it."""
        fed = [x for x in inputs if tf.is_tensor(x)]
        settings = self._inputs_behind(node.input[1:])
        if settings and reason.endswith("is not constant"):
            reason += f". Give it a value with {' '.join(pin_flags(dict.fromkeys(settings, 'VALUE')))}"
        unknown = TensorType(fed[0].dtype if fed else tf.float32, None)
        types = [self._inferred_types.get(name, unknown) for name in node.output]
        cause = next((self._causes[name] for name in node.input if name in self._causes and op_name(node) in OPS), None)
        own = Node(f"The ONNX op {op_name(node)}", scope_of(node), [], types, declined=reason)
        own.op, own.name, own.declined = (cause or own).op, (cause or own).name, (cause or own).declined
        self._causes |= {name: own for name, each in zip(node.output, types, strict=True) if each.shape is None}
        stand_ins = [tf.compat.v1.placeholder(each.dtype, each.shape) for each in types]
        self.stand_ins.append((own, fed, stand_ins))
        return stand_ins

    def _inputs_behind(self, names: Sequence[str]) -> list[str]:
        """The model's inputs whose values, and not only sizes, go into those tensors."""
        wanted = set(names)
        for node in reversed(self._model.graph.node):
            if wanted.intersection(node.output) and node.op_type not in ("Shape", "Size"):
                wanted.update(node.input)
        return [name for name in self._inputs if name in wanted]

    @functools.cached_property
    def _inferred_types(self) -> dict[str, TensorType]:
        try:
            graph = onnx.shape_inference.infer_shapes(self._model).graph
        except onnx.shape_inference.InferenceError:
            graph = self._model.graph
        values = [*graph.value_info, *graph.output]
        return {value.name: declared_type(value) for value in values if value.type.tensor_type.elem_type in TYPES}


def _reason(error: Exception) -> str:
    return (
        str(error) if isinstance(error, Decline) else f"its inputs or attributes do not fit ({summary_of(error, 160)})"
    )


def _is_small(x: object) -> bool:
    return isinstance(x, tf.Tensor) and x.shape.is_fully_defined() and x.shape.num_elements() <= ALWAYS_SMALL_VALUES


def _plain(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.type == onnx.AttributeProto.STRINGS:
        return [text.decode(errors="replace") for text in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


@functools.cache
def _defaults(op: str, opset: int, domain: str) -> dict[str, Any]:
    attributes = onnx.defs.get_schema(op, opset, domain).attributes if onnx.defs.has(op, opset, domain) else {}
    return {name: _plain(each.default_value) for name, each in attributes.items() if each.default_value.type}


@functools.cache
def _parameters(function: Callable[..., Any]) -> tuple[set[str], bool]:
    """Its parameters' names, and whether it takes any other."""
    parameters = inspect.signature(function).parameters
    return set(parameters), any(each.kind is each.VAR_KEYWORD for each in parameters.values())
