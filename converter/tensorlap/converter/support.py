"""What TF.js can run. `tfjs_ops.json` is generated from the pinned npm packages by `npm run generate`."""

import json
from collections import defaultdict
from importlib import resources

import tensorflow as tf

from tensorlap.converter.attributes import AttrValue, from_proto
from tensorlap.converter.errors import ConversionError
from tensorlap.converter.graph import CONSTANT, INPUT, RESOURCE, Graph, Node
from tensorlap.converter.tf_private import op_definition

_TABLE = json.loads(resources.files("tensorlap.converter").joinpath("tfjs_ops.json").read_bytes())
ATTRIBUTES_READ: dict[str, list[str]] = _TABLE["ops"]
MISSING_KERNELS: dict[str, list[str]] = _TABLE["missingKernels"]

# These move values about without computing new ones; the values are their first input.
MOVES = {
    "BroadcastTo", "ExpandDims", "GatherV2", "Reshape", "ReverseV2", "Slice", "SplitV", "Squeeze", "StridedSlice",
    "Tile", "Transpose", "Unpack",
}  # fmt: skip
WIDE_TYPES = {tf.float16, tf.float32, tf.float64, tf.int32, tf.int64, tf.bool}
BYTE_TYPES = {tf.uint8, tf.int8}  # held as int32 in TF.js, where their arithmetic would not wrap
# TF.js ignores these attributes, and the answer stays the same.
HINTS = {"use_cudnn_on_gpu", "grad_a", "grad_b", "grad_x", "grad_y", "validate_indices", "incompatible_shape_error"}
LOOP_OPS = {"Enter", "Exit", "LoopCond", "Merge", "NextIteration", "Switch"}
MAX_GPU_RANK = 4
PLACES_SHOWN = 3


def is_self_contained(node: Node) -> bool:
    """False for a node that means nothing without a function library, a captured resource or a loop around it."""
    has_function = any(isinstance(attr, AttrValue) and not attr.HasField("tensor") for attr in node.attrs.values())
    return not (has_function or node.op == RESOURCE or node.op in LOOP_OPS)


def check_support(graph: Graph, model_name: str) -> list[str]:
    """Refuse a graph that TF.js would fail on or get wrong. Returns warnings that concern only some backends."""
    nodes = graph.nodes()
    places: dict[str, list[str]] = defaultdict(list)
    for node in graph.effects:
        places[f"{node.op} changes state on every call, as stateful and random layers do"].append(node.name)
    for node in nodes:
        if obstacle := _obstacle(node):
            places[obstacle].append(node.name)
    if places:
        lines = [f"  - {obstacle}: {_some(names)}" for obstacle, names in places.items()]
        raise ConversionError(
            "\n".join([f"{model_name} cannot be converted:", *lines])
            + "\nReplace those layers, or convert the part of the model without them: keras.Model(inputs, outputs)."
        )
    return _backend_warnings(nodes)


def _obstacle(node: Node) -> str | None:
    if node.op == RESOURCE or node.op.startswith("TensorList"):
        return None  # the table or loop that uses it is named instead
    if not is_self_contained(node):
        return "Loops and branches, which recurrent layers use, are not supported"
    if any(value.type.dtype == tf.resource for value in node.inputs):
        return f"{node.op} uses a lookup table or a variable in a way that is not supported"
    if "Random" in node.op or node.op in ("Multinomial", "TruncatedNormal"):
        return f"{node.op} draws random numbers, so the answers could not be checked"
    # TF.js accepts the FakeQuant op, and skips it.
    if node.op not in ATTRIBUTES_READ or node.op.startswith("FakeQuant"):
        return f"TensorFlow.js has no {node.op} op"
    return _type_obstacle(node) or _attribute_obstacle(node)


def _type_obstacle(node: Node) -> str | None:
    allowed = WIDE_TYPES | BYTE_TYPES if node.op in {INPUT, CONSTANT, "Cast", *MOVES} else WIDE_TYPES
    for output in node.types:
        if output.dtype not in allowed:
            return f"{output.dtype.name} tensors are not supported"
    return None


def _attribute_obstacle(node: Node) -> str | None:
    if node.op in (INPUT, CONSTANT):
        return None
    if node.attrs.get("data_format", "N").startswith("NC"):
        return f"{node.op} in channels-first layout is not supported"
    if node.op in ("Conv2D", "Conv3D"):
        image, kernel = (value.type.shape for value in node.inputs)
        if image and kernel and image[-1] not in (None, kernel[-2]):
            return "Grouped convolution is not supported"
    definition = op_definition(node.op)
    for attr in definition.attr if definition else ():
        if attr.name in ATTRIBUTES_READ[node.op] or attr.name in HINTS or "type" in attr.type:
            continue
        default = from_proto(attr.default_value) if attr.HasField("default_value") else None
        if default is not None and node.attrs.get(attr.name, default) != default and not _is_idle(node, attr.name):
            return f"TensorFlow.js ignores {attr.name}={node.attrs[attr.name]} on {node.op}"
    return None


def _is_idle(node: Node, attribute: str) -> bool:
    """Whether an attribute that differs from its default still asks for what TF.js does."""
    if node.op.startswith("FusedBatchNorm"):
        return not node.attrs["is_training"]
    shape = node.types[0].shape
    return node.op == "OneHot" and attribute == "axis" and shape is not None and node.attrs["axis"] == len(shape) - 1


def _backend_warnings(nodes: list[Node]) -> list[str]:
    used = {node.op for node in nodes}
    warnings = [
        f"The {backend} backend has no kernel for {', '.join(lacking)}, so the model will fail there."
        for backend, missing in MISSING_KERNELS.items()
        if (lacking := sorted(used.intersection(missing)))
    ]
    if deep := [node.name for node in nodes if node.inputs and len(node.types[0].shape or ()) > MAX_GPU_RANK]:
        warnings.append(
            f"Tensors of more than {MAX_GPU_RANK} dimensions ({_some(deep)}) can give wrong answers on a GPU. "
            "Check each backend with `tensorlap bench`."
        )
    return warnings


def _some(names: list[str]) -> str:
    more = len(names) - PLACES_SHOWN
    return ", ".join(names[:PLACES_SHOWN]) + (f" and {more} more" if more > 0 else "")
