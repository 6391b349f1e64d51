"""What to call an ONNX node: by the user's module, where PyTorch's exporters have recorded it."""

import re

import onnx

MODULES_KEY = "pkg.torch.onnx.name_scopes"
TAKE_IN_NORMS = ("Conv", "ConvTranspose", "Gemm")


def op_name(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


def scope_of(node: onnx.NodeProto) -> str:
    """As in `layer1.0.conv1`, in the letters that TensorFlow allows."""
    recorded = next((entry.value for entry in node.metadata_props if entry.key == MODULES_KEY), "")
    # An exporter that merges a batch norm into the layer before it leaves that layer's name only on its weight.
    owner = re.fullmatch(r"(.+)\.weight", "".join(node.input[1:2]))
    if owner and recorded and node.op_type in TAKE_IN_NORMS:
        name = owner[1]
    elif scopes := re.findall(r"'([^']*)'", recorded):  # each module from the outermost, and then the call
        name = "".join(scopes[-2:-1]) or scopes[-1]
    elif node.name.startswith("/"):
        name = _joined(node.name.split("/")[1:-1]) or node.name[1:]
        # This exporter merges a batch norm into the convolution before it, whose name would then mislead.
        name += "_folded" if any(each.startswith("onnx::Conv_") for each in node.input[1:2]) else ""
    else:
        name = node.name
    return (
        re.sub(r"[^A-Za-z0-9_./-]", "_", name).strip("_/-") or re.sub(r"\W", "", node.op_type, flags=re.ASCII) or "op"
    )


def _joined(modules: list[str]) -> str:
    """The older exporter repeats a container's name in its children's, as in /layer1/layer1.0/conv1."""
    parents = ["", *modules]
    return ".".join(name.removeprefix(f"{parent}.") for parent, name in zip(parents, modules, strict=False))
