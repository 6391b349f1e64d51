"""Whether a TF.js model's outputs have been through a softmax or a sigmoid, by its last ops."""

import base64

from tensorlap.bundle.tfjs_model import Json, layers_of

ACTIVATIONS = {"Softmax", "Sigmoid", "softmax", "sigmoid"}
PRODUCTS = {"MatMul", "BatchMatMulV2", "Conv2D", "BiasAdd", "_FusedMatMul", "_FusedConv2D"}
# Shares stay shares through these, as in the mean of several models' scores, and logits stay logits.
HAND_ON = {
    "Add", "AddN", "AddV2", "ConcatV2", "ExpandDims", "Identity", "Max", "Mean", "Mul", "Pack", "RealDiv", "Reshape",
    "ResizeBilinear", "Squeeze", "Transpose",
}  # fmt: skip
# Their other inputs are settings, or nodes to wait for.
READ_ONE = {"ExpandDims", "Identity", "Max", "Mean", "RealDiv", "Reshape", "ResizeBilinear", "Transpose"}


def is_activated(document: Json, output: str) -> bool | None:
    """None if its ops do not tell."""
    if layers := layers_of(document):
        layer: Json = next((each for each in layers if each["config"].get("name") == output), {"config": {}})
        last = layer["config"].get("activation") or layer.get("class_name")
        return True if last in ACTIVATIONS else False if last == "linear" else None
    nodes = {node["name"]: node for node in document["modelTopology"].get("node", ())}
    ends = (document.get("signature") or {}).get("outputs", {})
    pending, seen, findings = [ends.get(output, {}).get("name", output)], set(), set[bool | None]()
    while pending:
        node = nodes.get(name := pending.pop().partition(":")[0], {})
        if name in seen or (op := node.get("op")) == "Const":
            continue
        seen.add(name)
        if op in HAND_ON:
            pending += node["input"][:1] if op in READ_ONE else node["input"]
        else:
            findings.add(True if op in ACTIVATIONS else _fuses_a_sigmoid(node) if op in PRODUCTS else None)
    return False if False in findings else True if findings == {True} else None


def _fuses_a_sigmoid(node: Json) -> bool:
    fused = node.get("attr", {}).get("fused_ops", {}).get("list", {}).get("s", ())
    return base64.b64encode(b"Sigmoid").decode() in fused
