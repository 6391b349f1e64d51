"""A model that is a GraphDef, run in a session as TensorFlow Serving would. None of its Python objects is revived."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array, Feed, Predictor
from tensorlap.converter.graph.execution import as_array
from tensorlap.converter.graph.nodes import Graph, TensorType, constant, placeholder
from tensorlap.converter.graph.reader import read_graph
from tensorlap.converter.graph.resources import Resource, label_of
from tensorlap.converter.passes.lower.control_flow.lower_cudnn import CUDNN_RNNS
from tensorlap.converter.sources.model import LoadedModel, or_compiled
from tensorlap.converter.sources.shared.graph_defs import give_functions_new_names, needed_part

VARIABLES = {"VarHandleOp", "Variable", "VariableV2"}
TABLES = {"HashTableV2", "MutableHashTableV2"}


def from_graph_def(
    name: str,
    graph_def: Any,
    inputs: Mapping[str, str],
    outputs: Mapping[str, str],
    initialise: Callable[[Any], None] = lambda session: None,
) -> LoadedModel:
    """`inputs` and `outputs` map the user's names to tensors' names."""
    give_functions_new_names(graph_def)
    try:
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(graph_def, name="")
    except (ValueError, tf.errors.OpError) as error:
        raise ConversionError(
            f"TensorFlow {tf.__version__} cannot read the graph of {name}: {summary_of(error, 160)}. "
            "If it has custom ops, export it without them."
        ) from error

    used = needed_part(graph_def, outputs.values()).node
    feedable = {node.name: f"{node.name}:0" for node in used if node.op == "PlaceholderWithDefault"} | dict(inputs)
    pinnable = {key: TensorType.of(graph.get_tensor_by_name(tensor)) for key, tensor in feedable.items()}

    @functools.cache
    def session_on(device: str, compiled: bool) -> Any:
        config = tf.compat.v1.ConfigProto(allow_soft_placement=True, device_count={} if "GPU" in device else {"GPU": 0})
        # Restoring its variables must not fail for want of a kernel that only CUDA has.
        config.graph_options.place_pruned_graph = any(node.op in CUDNN_RNNS for node in graph_def.node)
        if compiled:
            config.graph_options.optimizer_options.MergeFrom(
                tf.compat.v1.OptimizerOptions(global_jit_level="ON_1", cpu_global_jit=True)
            )
        session = tf.compat.v1.Session(graph=graph, config=config)
        initialise(session)
        return session

    def run(device: str, compiled: bool, feed: Feed) -> dict[str, Array]:
        results = session_on(device, compiled).run(
            dict(outputs), {feedable[key]: feed[key] for key in feedable if key in feed}
        )
        return {key: as_array(results[key]) for key in outputs}

    def runner(device: str) -> Predictor:
        return or_compiled(functools.partial(run, device, False), functools.partial(run, device, True))

    def prepare(formula: Callable[..., Sequence[Any]], dtypes: Sequence[tf.DType]) -> Callable[..., list[Array]]:
        with graph.as_default():
            parameters = [tf.compat.v1.placeholder(dtype) for dtype in dtypes]
            call = session_on("/CPU:0", False).make_callable(list(formula(*parameters)), parameters)
        return lambda *arrays: [as_array(each) for each in call(*arrays)]

    def read(pins: Feed) -> Graph:
        # A copy, without the ops that reading variables adds.
        with tf.Graph().as_default() as body:
            tf.import_graph_def(needed_part(graph_def, [*inputs.values(), *outputs.values()]), name="")
        fed = {key: placeholder(key, pinnable[key]) for key in inputs if key not in pins}
        fixed = {key: constant(value, key, pinnable[key].dtype) for key, value in pins.items()}
        given = {feedable[key].partition(":")[0]: value for key, value in (fed | fixed).items()}
        for op in body.get_operations():
            if op.type in VARIABLES | TABLES:
                resource = Resource(graph.get_tensor_by_name(f"{op.name}:0"), prepare, label_of(op.name))
                given[op.name] = resource.as_value(op.name)
            elif op.type == "Placeholder" and op.name not in given:
                raise ConversionError(f"{name} needs {op.name}, which is not among its inputs. Export it with that.")
        results = read_graph(body, given, [body.get_tensor_by_name(tensor) for tensor in outputs.values()])
        return Graph(fed, dict(zip(outputs, results, strict=True)))

    session_on("/CPU:0", False)
    return LoadedModel(name, lambda: read({}), runner("/CPU:0"), runner, read_pinned=read, pinnable=pinnable)
