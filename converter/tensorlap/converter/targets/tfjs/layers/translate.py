"""One Keras layer or op as TF.js's configuration, or the reason why it has none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.targets.tfjs.layers.table import ACTIVATIONS, FIXED, IDLE, KINDS

MERGES = {"Add", "Maximum", "Minimum", "Multiply"}
CONSTRAINTS = {"MaxNorm", "MinMaxNorm", "NonNeg", "UnitNorm"}


class Unsupported(Exception):
    """The message completes "It ..."."""


@dataclass(frozen=True)
class Translated:
    kind: str
    config: Json
    weights: dict[str, Any] = field(default_factory=dict)  # variables, or arrays that Keras has no variable for


def kind_of(layer: Any) -> str:
    kind = type(layer)
    if not kind.__module__.startswith(("keras.", "tf_keras.")):
        raise Unsupported(f"is a {kind.__name__}, a class of your own, which TF.js does not know")
    return kind.__name__


def translate_layer(layer: Any, input_shape: Sequence[int | None]) -> Translated:
    kind = kind_of(layer)
    if kind not in KINDS:
        raise Unsupported(f"is a {kind}, which TF.js lacks or computes differently")
    if getattr(layer, "quantization_mode", None):
        raise Unsupported("was quantised by Keras")
    is_keras_2 = type(layer).__module__.startswith("tf_keras")
    config = {"trainable": layer.trainable, **dict(_options(kind, layer.get_config(), is_keras_2))}
    holder = getattr(layer, "cell", layer)
    weights = {name: _variable(holder, name) for name in KINDS[kind].weights.split()}
    translated = Translated(KINDS[kind].renamed or kind, config, {k: v for k, v in weights.items() if v is not None})
    return _adjusted(kind, translated, input_shape)


def translate_op(op: Any, arguments: Sequence[Any], is_tensor: Sequence[bool]) -> Translated:
    """Arithmetic on symbolic tensors, as in `x + y` or `x / 255`."""
    kind = type(op).__name__
    if kind == "Concatenate":
        return Translated(kind, {"axis": op.axis})
    if kind in MERGES and list(is_tensor) == [True, True] and len(arguments[0].shape) == len(arguments[1].shape):
        return Translated(kind, {})
    if len(is_tensor) == 2 and sum(is_tensor) == 1 and np.ndim(other := arguments[is_tensor.index(False)]) == 0:
        number, comes_last = float(other), is_tensor[0]
        if kind in ("Add", "Multiply") or (kind in ("Divide", "TrueDivide") and comes_last and number):
            scale = 1 if kind == "Add" else number if kind == "Multiply" else 1 / number
            return Translated("Rescaling", {"scale": scale, "offset": number if kind == "Add" else 0})
        if kind == "Subtract":
            sign = 1 if comes_last else -1
            return Translated("Rescaling", {"scale": sign, "offset": -sign * number})
    raise Unsupported(f"is the op {kind}, for which TF.js has no layer")


def _options(kind: str, config: Json, is_keras_2: bool) -> Iterator[tuple[str, Any]]:
    for key, given in config.items():
        value = given.tolist() if isinstance(given, np.ndarray | np.generic) else given
        if key == "recurrent_initializer":  # within a nested model TF.js would run the default, which takes seconds
            yield key, "zeros"
        elif key in IDLE or key.endswith("_initializer") or value is None:
            continue
        elif key.endswith("_regularizer") and key != "activity_regularizer":
            yield key, _regulariser(key, value)
        elif key.endswith("_constraint"):
            if value["class_name"] not in CONSTRAINTS or isinstance(value["config"].get("axis"), list | tuple):
                raise Unsupported(f"has a {key} that TF.js lacks")
            yield key, {"class_name": value["class_name"], "config": value["config"]}
        elif key in ("activation", "recurrent_activation"):
            yield key, _activation(value, is_keras_2)
        elif key in KINDS[kind].options.split():
            yield "alpha" if key == "negative_slope" else key, value
        elif (not np.all(np.equal(value, FIXED[key]))) if key in FIXED else value:
            shown = value["class_name"] if isinstance(value, dict) and "class_name" in value else value
            raise Unsupported(f"has {key}={shown}, which TF.js lacks or computes differently")
    if kind == "Bidirectional" and config["merge_mode"] is None:
        raise Unsupported("has merge_mode=None, which TF.js reads as concat")


def _activation(value: Any, is_keras_2: bool) -> str:
    name = {"silu": "swish"}.get(value, value) if isinstance(value, str) else None
    if name in ACTIVATIONS or (name == "hard_sigmoid" and is_keras_2):  # Keras 3 changed that one's slope
        return str(name)
    raise Unsupported(
        f"has the activation {name or 'of a function or layer'}, which TF.js lacks or computes differently"
    )


def _regulariser(key: str, value: Json) -> Json:
    if value["class_name"] not in ("L1", "L2", "L1L2"):
        raise Unsupported(f"has a {key} that TF.js lacks")
    return {"class_name": "L1L2", "config": {"l1": 0, "l2": 0} | value["config"]}


def _variable(layer: Any, name: str) -> Any:
    # Keras 3 calls a depthwise layer's kernel plain "kernel".
    return getattr(layer, name, None) if hasattr(layer, name) or name != "depthwise_kernel" else layer.kernel


def _adjusted(kind: str, layer: Translated, shape: Sequence[int | None]) -> Translated:
    """Where TF.js needs the same thing said another way, or has only some of an option's values."""
    config = layer.config
    if config.get("padding") == "causal":
        raise Unsupported("has padding=causal, which TF.js lacks")
    if config.get("reset_after"):
        raise Unsupported("has reset_after=True, and TF.js has only reset_after=False")
    if kind == "Rescaling" and (np.ndim(config["scale"]) or np.ndim(config["offset"])):
        raise Unsupported("scales each channel differently, and TF.js takes one number")
    if kind == "Cropping2D" and None in shape[1:3]:
        raise Unsupported("crops an image of free size, and TF.js needs a fixed one")
    if kind == "Dot" and len(shape) > 3:
        raise Unsupported("has inputs of more than three dimensions")
    if kind in ("Softmax", "BatchNormalization", "LayerNormalization"):
        if [axis % len(shape) for axis in np.ravel(config["axis"])] != [len(shape) - 1]:
            raise Unsupported(f"has axis={config['axis']}, and TF.js is right for the last axis alone")
        if len(shape) > 4 and kind != "Softmax":
            raise Unsupported("has an input of more than four dimensions")
        config["axis"] = -1
    if kind.endswith("Normalization"):  # TF.js cannot train one that lacks either
        config |= {"center": True, "scale": True}
        size = shape[-1] or 0
        layer.weights.setdefault("gamma", np.ones(size, np.float32))
        layer.weights.setdefault("beta", np.zeros(size, np.float32))
    window = config.get("kernel_size") or config.get("pool_size")
    if window and config["padding"] == "same" and kind != "Conv2DTranspose":
        if np.max(window) == 1:
            config["padding"] = "valid"
        elif np.any(np.greater(config["strides"], window)):
            raise Unsupported("has padding=same with a stride past its window, which TF.js gets wrong")
    if kind == "SpatialDropout2D":
        config["noise_shape"] = [None, 1, 1, None]
    if kind == "Flatten" and len(shape) == 2:
        return Translated("Activation", {})
    return layer
