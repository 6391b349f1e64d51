"""What the loader must know of a model before it has fetched it. web/loader/description.ts reads it."""

from typing import Any

from tensorlap.bundle.manifest import Manifest
from tensorlap.bundle.snippets.tfjs import usable_backends
from tensorlap.bundle.tfjs_model import Json, state_of
from tensorlap.server.records.runs import Recipe

FROM_MANIFEST = {"name", "layout", "inputs", "outputs", "image", "columns", "text"}
KEEPS_VALUES = {"Identity", "Reshape", "Squeeze", "ExpandDims"}
LINEAR = {"MatMul", "BatchMatMulV2", "Conv2D", "BiasAdd", "AddV2", "Add", "_FusedMatMul", "_FusedConv2D"}
SIGMOID = "U2lnbW9pZA=="  # the name of a fused op, in base64


def describe(manifest: Manifest, document: Json, recipe: Recipe | None) -> dict[str, Any]:
    # Our runtime runs every graph that our converter writes.
    needs_tfjs = (manifest.layout, manifest.engine) != ("graph", "tensorlap") or (recipe and recipe.runtime == "tfjs")
    return manifest.model_dump(mode="json", include=FROM_MANIFEST) | {
        "logits": _linear_outputs(manifest, document),
        "state": [each[side] for each in state_of(document) for side in ("input", "output")],
        "recipe": recipe and recipe.model_dump(mode="json"),
        "tfjs": usable_backends(manifest) if needs_tfjs else [],
    }


def _linear_outputs(manifest: Manifest, document: Json) -> list[str]:
    """Their values do not tell: a logit of 0.3 is for the second class, and a probability of 0.3 for the first."""
    topology = document["modelTopology"]
    if manifest.layout == "layers":
        config = topology.get("model_config", topology)["config"]
        layers = {
            each["config"]["name"]: each["config"]
            for each in (config if isinstance(config, list) else config["layers"])
        }
        return [port.name for port in manifest.outputs if layers.get(port.name, {}).get("activation") == "linear"]
    nodes, ends = (
        {node["name"]: node for node in topology["node"]},
        (document.get("signature") or {}).get("outputs", {}),
    )

    def is_linear(reference: str) -> bool:
        node = nodes.get(reference.partition(":")[0], {})
        if node.get("op") in KEEPS_VALUES:
            return is_linear(node["input"][0])
        fused = node.get("attr", {}).get("fused_ops", {}).get("list", {}).get("s", ())
        return node.get("op") in LINEAR and SIGMOID not in fused

    return [port.name for port in manifest.outputs if is_linear(ends.get(port.name, {}).get("name", port.name))]
