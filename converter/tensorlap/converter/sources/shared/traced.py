"""A model that lives in Python: run eagerly for the reference, and traced for its graph."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array, Feed, Predictor
from tensorlap.converter.graph.execution import as_array
from tensorlap.converter.graph.nodes import Graph, TensorType, Value, constant, placeholder
from tensorlap.converter.graph.reader import read_graph
from tensorlap.converter.graph.resources import Resource, label_of
from tensorlap.converter.sources.model import LoadedModel, or_compiled
from tensorlap.converter.sources.shared.file_ops import refuse_file_ops

FlatCall = Callable[[Sequence[tf.Tensor]], dict[str, tf.Tensor]]

SAME_PYTHON = (
    "A saved Lambda needs the version of Python that saved it. Failing that, pass the live model to convert()."
)


def trace(
    name: str,
    inputs: dict[str, tf.TensorSpec],
    call: FlatCall,
    while_tracing: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> LoadedModel:
    with while_tracing():
        traced, output_names = _traced(name, inputs, call)
    refuse_file_ops(traced.graph.as_graph_def(), name)

    def tensors(feed: Feed) -> list[tf.Tensor]:
        return [tf.convert_to_tensor(feed[key], spec.dtype) for key, spec in inputs.items()]

    def read(pins: Feed) -> Graph:
        fed = {key: placeholder(key, TensorType.of(spec)) for key, spec in inputs.items() if key not in pins}
        own = [fed.get(key) or constant(pins[key], key, spec.dtype) for key, spec in inputs.items()]
        names = {id(variable.handle): variable.name for variable in traced.variables}
        arguments = [*own, *(_captured(each, names.get(id(each), "")) for each in traced.captured_inputs)]
        given = {parameter.op.name: value for parameter, value in zip(traced.graph.inputs, arguments, strict=True)}
        return Graph(fed, dict(zip(output_names, read_graph(traced.graph, given, traced.graph.outputs), strict=True)))

    def on(device: str, function: Callable[..., Sequence[tf.Tensor]]) -> Predictor:
        def run(feed: Feed) -> dict[str, Array]:
            with tf.device(device):
                return dict(zip(output_names, map(as_array, function(*tensors(feed))), strict=True))

        return run

    compiled = tf.function(lambda *given: traced(*given), jit_compile=True, autograph=False)
    answer = or_compiled(on("/CPU:0", lambda *given: list(call(given).values())), on("/CPU:0", compiled))
    return LoadedModel(
        name,
        lambda: read({}),
        answer,
        lambda device: or_compiled(on(device, traced), on(device, compiled)),
        call=call,
        origin=traced,
        read_pinned=read,
        pinnable={key: TensorType.of(spec) for key, spec in inputs.items()},
    )


def _traced(
    name: str, inputs: dict[str, tf.TensorSpec], call: FlatCall
) -> tuple[tf.types.experimental.ConcreteFunction, list[str]]:
    for input_name, spec in inputs.items():
        if not isinstance(spec, tf.TensorSpec):
            raise ConversionError(f"The input {input_name} is ragged or sparse. TensorFlow.js needs a dense tensor.")
    output_names: list[str] = []

    def flat(*tensors: tf.Tensor) -> list[tf.Tensor]:
        outputs = call(tensors)
        for output_name, output in outputs.items():
            if not isinstance(output, tf.Tensor):
                raise ConversionError(f"The output {output_name} is not a dense tensor. Return one from the model.")
        output_names[:] = outputs
        return list(outputs.values())

    specs = [tf.TensorSpec(spec.shape, spec.dtype) for spec in inputs.values()]
    try:
        try:
            traced = tf.function(flat, autograph=False).get_concrete_function(*specs)
        except tf.errors.OperatorNotAllowedInGraphError:  # a layer of Keras 2 may branch on a tensor in Python
            traced = tf.function(flat).get_concrete_function(*specs)
    except ConversionError:
        raise
    except Exception as error:
        advice = SAME_PYTHON if "Lambda.call" in str(error) else "Check that it runs inside tf.function."
        raise ConversionError(f"TensorFlow could not trace {name} as a graph: {summary_of(error)}. {advice}") from error
    if not output_names:
        raise ConversionError(f"{name} returns no tensors. Return at least one.")
    return traced, output_names


def _captured(tensor: tf.Tensor, name: str) -> Value:
    if tensor.dtype == tf.resource:
        return Resource(tensor, _eagerly, label_of(name)).as_value("resource")
    return constant(as_array(tensor), "captured", tensor.dtype)


def _eagerly(formula: Callable[..., Sequence[Any]], dtypes: Sequence[tf.DType]) -> Callable[..., list[Array]]:
    return lambda *arrays: [as_array(each) for each in formula(*map(tf.convert_to_tensor, arrays, dtypes))]
