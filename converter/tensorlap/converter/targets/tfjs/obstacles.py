"""What stops a graph from converting. `tfjs_ops.json` is generated from the pinned npm packages."""

import json
from collections import defaultdict
from importlib import resources

from tensorlap.bundle.manifest import OWN_RUNTIME
from tensorlap.common.errors import ConversionError, first_few
from tensorlap.converter.graph.assignments import CHANGED_BY
from tensorlap.converter.graph.attributes import from_proto
from tensorlap.converter.graph.execution import is_pure
from tensorlap.converter.graph.kernels import MAX_RANK, OpTypes, browser_type, data_positions, is_too_deep
from tensorlap.converter.graph.nodes import CONSTANT, DOWNLOAD, FUSED, INPUT, LOOKUP, RESOURCE, Graph, Node
from tensorlap.converter.graph.tf_private import op_definition
from tensorlap.converter.passes.lower.control_flow.lower_lists import FORMULAS as LIST_FORMULAS

_TABLE = json.loads(resources.files(__package__).joinpath("tfjs_ops.json").read_bytes())
ATTRIBUTES_READ: dict[str, list[str]] = _TABLE["ops"]
PARAMETERS: dict[str, list[int]] = _TABLE["parameters"]
MISSING_KERNELS: dict[str, list[str]] = _TABLE["missingKernels"]
EVERY_BACKEND = tuple(MISSING_KERNELS)
OWN_BACKENDS = (f"{OWN_RUNTIME}webgpu", f"{OWN_RUNTIME}webgl", f"{OWN_RUNTIME}wasm")
BOTH_RUNTIMES = (*EVERY_BACKEND, *OWN_BACKENDS)

# TF.js ignores these attributes, and the answer stays the same.
HINTS = {"use_cudnn_on_gpu", "grad_a", "grad_b", "grad_x", "grad_y", "incompatible_shape_error", "bad_indices_policy"}
# By a part of the op's name: what is wrong, and what to try.
ADVICE = {
    (
        "Random",
        "Bernoulli",
        "Multinomial",
        "TruncatedNormal",
        "Rng",
    ): "It draws random numbers, so its answers cannot be checked. "
    "Take the noise as an input, or export the model for inference, without dropout",
    ("PyFunc",): "It calls Python. Write that step with TensorFlow's ops",
    ("CTC",): "TensorFlow.js has no beam search or loss for CTC. Use greedy decoding, or end the model at its logits",
    ("Decode", "Encode", "Parse", "String", "Regex", "Unicode", "Substr", "Ragged"): "It decodes data, or works on "
    "text or ragged rows. Do that in JavaScript",
}
CHANGES_STATE = (
    "It changes state in part or in a table, or uses it inside a loop or branch. Read and assign whole variables at "
    "the top of the function, or pass the state in and out"
)

Obstacles = dict[str, list[str]]  # what is wrong: the nodes at which it is


def find_obstacles(graph: Graph, ops: OpTypes, any_op: bool = False) -> Obstacles:
    """With `any_op`, an op is no obstacle as long as it can be written down and its answers checked."""
    places: Obstacles = defaultdict(list)
    for each in graph.with_bodies():
        for node in each.nodes():
            is_plain = is_pure(node) and node.op != LOOKUP and all(browser_type(x.dtype) for x in node.types)
            if not (any_op and is_plain) and (obstacle := _obstacle(node, ops, in_body=each is not graph)):
                places[obstacle].append(node.attrs.get(CHANGED_BY, node.name))
    for name, value in [*graph.inputs.items(), *graph.outputs.items()]:
        if browser_type(value.type.dtype) is None:
            places[f"A browser cannot take or give {value.type.dtype.name} tensors. Use real ones"].append(name)
    return places


def describe(obstacles: Obstacles) -> list[str]:
    return [f"{first_few(names)}: {obstacle}." for obstacle, names in obstacles.items()]


def refusal(obstacles: Obstacles, model_name: str, advice: str | None) -> ConversionError:
    lines = [f"  - {line}" for line in describe(obstacles)]
    return ConversionError("\n".join([f"{model_name} cannot be converted:", *lines, *filter(None, [advice])]))


def _obstacle(node: Node, ops: OpTypes, in_body: bool) -> str | None:
    if node.op == RESOURCE:
        return CHANGES_STATE if CHANGED_BY in node.attrs else None
    if any(CHANGED_BY in value.node.attrs for value in node.inputs):
        return None  # the resource is named instead
    if node.op == LOOKUP and in_body:
        return "It looks up a table inside a loop or branch. Look it up before"
    if node.op in (CONSTANT, DOWNLOAD, INPUT, LOOKUP, *FUSED) or node.bodies:
        return None
    if node.op not in ops or is_too_deep(node):
        return _missing(node, ops)
    for position in data_positions(node)[:1]:
        if browser_type(dtype := node.inputs[position].type.dtype) not in ops[node.op]:
            return f"TensorFlow.js has no {node.op} for {dtype.name} tensors"
    return _attribute_obstacle(node)


def _missing(node: Node, ops: OpTypes) -> str | None:
    if node.op == "Complex":
        return None  # the op that reads it is named instead
    for parts, advice in ADVICE.items():
        if any(part in node.op for part in parts):
            return advice
    if node.declined:
        return f"{node.op} cannot be rewritten for TensorFlow.js, because {node.declined}"
    if node.op in ops:
        return f"{node.op} fails on a GPU with more than {MAX_RANK} dimensions. Reshape its input first"
    if node.op in LIST_FORMULAS:
        return "It uses a TensorArray whose items have no known shape. Give it an element_shape"
    if node.op in ATTRIBUTES_READ:
        return f"TensorFlow.js does not give TensorFlow's answer for {node.op} on every backend. Replace that step"
    return f"TensorFlow.js has no {node.op} op. Replace that step"


def _attribute_obstacle(node: Node) -> str | None:
    if "Pool" in node.op and any(node.attrs[key][end] > 1 for key in ("ksize", "strides") for end in (0, -1)):
        return f"TensorFlow.js cannot {node.op} across channels or batch items. Reshape, and reduce instead"
    for attr in op_definition(node.op).attr:
        if attr.name in ATTRIBUTES_READ[node.op] or attr.name in HINTS or "type" in attr.type:
            continue
        default = from_proto(attr.default_value) if attr.HasField("default_value") else None
        if default is not None and node.attrs.get(attr.name, default) != default:
            return f"TensorFlow.js ignores {attr.name}={node.attrs[attr.name]} on {node.op}. Leave it at its default"
    return None
