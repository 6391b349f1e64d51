"""What a TF.js model.json says about its inputs and outputs."""

from pydantic import Field, ValidationError

from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.bundle.manifest import BrowserType, Port
from tensorlap.bundle.names import OWN_METADATA
from tensorlap.bundle.tasks import Task
from tensorlap.bundle.tfjs_model import Json, TfjsModel, layers_of, nodes_of
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.record import Record

# Early converters wrote a type's number, and later ones its name.
GRAPH_TYPES: dict[BrowserType, tuple[object, ...]] = {
    "int32": (3, 4, 9, "DT_INT8", "DT_INT16", "DT_INT32", "DT_INT64", "DT_UINT8", "DT_UINT16"),
    "bool": (10, "DT_BOOL"),
    "string": (7, "DT_STRING"),
}
RESOURCES = (20, "DT_RESOURCE")


def declared_ports(model: TfjsModel) -> tuple[list[Port], list[Port]]:
    try:
        inputs, outputs = (_graph_ports if model.layout == "graph" else _layers_ports)(model.document)
    except (KeyError, TypeError, AttributeError, IndexError, ValueError, StopIteration) as error:
        raise ConversionError(
            f"{model.path} is not a model that TF.js loads: it is wrong at {summary_of(error, 80)}. Save it again."
        ) from error
    if not inputs or not outputs:
        raise ConversionError(f"{model.path} declares no input or no output. Save it with an input shape.")
    return inputs, outputs


def id_limit(model: TfjsModel) -> int | None:
    """The length of its shortest embedding table."""
    if model.layout == "layers":
        layers = layers_of(model.document)
        sizes = [layer["config"].get("input_dim") for layer in layers if layer["class_name"] == "Embedding"]
    else:
        tables = {spec["name"]: spec["shape"] for group in model.groups for spec in group["weights"]}
        gathers = [node["input"][0] for node in nodes_of(model.document) if node["op"].startswith("Gather")]
        sizes = [tables[name][0] for name in gathers if len(tables.get(name, ())) == 2]
    return min((size for size in sizes if isinstance(size, int)), default=None)


class Extras(Record):
    """What tensorlap leaves in the model.json of a model that it converts."""

    task: Task | None = None
    labels: list[str] | None = None
    image: ImagePreprocessing | None = None
    columns: dict[str, list[str]] = Field({})


def stored_extras(model: TfjsModel) -> Extras:
    try:
        return Extras.model_validate(model.document["userDefinedMetadata"][OWN_METADATA])
    except (KeyError, TypeError, ValidationError):
        return Extras()


def _graph_ports(document: Json) -> tuple[list[Port], list[Port]]:
    nodes = {node["name"]: node for node in document["modelTopology"]["node"]}
    signature = (document.get("userDefinedMetadata") or {}).get("signature") or document.get("signature") or {}
    read = {name.lstrip("^").partition(":")[0] for node in nodes.values() for name in node.get("input", ())}
    fed = {key: entry["name"].partition(":")[0] for key, entry in signature.get("inputs", {}).items()}
    fed = fed or {name: name for name, node in nodes.items() if node["op"] == "Placeholder"}
    attrs = {key: nodes[name].get("attr", {}) for key, name in fed.items()}
    inputs = [
        _graph_port(key, attr["dtype"]["type"], attr.get("shape", {}).get("shape"))
        for key, attr in attrs.items()
        if attr["dtype"]["type"] not in RESOURCES
    ]
    ends: Json = {name: {} for name, node in nodes.items() if name not in read and node.get("input")}
    ends = signature.get("outputs") or {name: {} for name in ends if nodes[name]["op"] != "NoOp"}
    return inputs, [_graph_port(key, entry.get("dtype"), entry.get("tensorShape")) for key, entry in ends.items()]


def _graph_port(name: str, dtype: object, shape: Json | None) -> Port:
    sizes = None if shape is None or shape.get("unknownRank") else [int(x.get("size", 0)) for x in shape.get("dim", ())]
    return Port(
        name=name,
        dtype=next((kind for kind, spellings in GRAPH_TYPES.items() if dtype in spellings), "float32"),
        shape=sizes and [size if size > 0 else None for size in sizes],
    )


def _layers_ports(document: Json) -> tuple[list[Port], list[Port]]:
    topology = document["modelTopology"]
    config = topology.get("model_config", topology)["config"]
    layers = config if isinstance(config, list) else config["layers"]
    if any("batch_shape" in layer["config"] and "batch_input_shape" not in layer["config"] for layer in layers):
        raise ConversionError(
            "This layers model was written from Keras 3 by tensorflowjs_converter, and TF.js refuses to load it. "
            "Convert the Keras file with `tensorlap convert --layout layers`."
        )
    if "input_layers" in config:
        by_name = {layer["name"]: layer for layer in layers}
        starts = [by_name[entry[0]] for entry in config["input_layers"]]
        ends = [
            f"{name}:{node}:{index}" if node > 1 or index else name for name, node, index in config["output_layers"]
        ]
    else:
        starts = [next(each for each in layers_of(document) if "batch_input_shape" in each["config"])]
        ends = [layers[-1]["config"]["name"]]
    inputs = [
        Port(
            name=each["config"]["name"],
            dtype="int32" if "int" in str(each["config"].get("dtype")) else "float32",
            shape=each["config"]["batch_input_shape"],
        )
        for each in starts
    ]
    return inputs, [Port(name=name, dtype="float32", shape=None) for name in ends]
