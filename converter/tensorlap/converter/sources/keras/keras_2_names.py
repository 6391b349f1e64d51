"""Keras 2.13 and later write two kinds of name that they cannot read back.

Delete this when tf_keras loads its own `.keras` file of a CuDNNLSTM, and its own `.h5` file with a custom activation.
"""

from collections.abc import Iterable
from typing import Any

from tf_keras.src.layers import CuDNNGRU, CuDNNLSTM

CUDNN_LAYERS = {"CuDNNLSTM": CuDNNLSTM, "CuDNNGRU": CuDNNGRU}


def mend_names(layers: Iterable[dict[str, Any]]) -> None:
    """Rewrites the descriptions, which then load with `CUDNN_LAYERS` among the custom objects."""
    for layer in list(layers):
        if layer["class_name"] in CUDNN_LAYERS and "registered_name" in layer:
            layer["registered_name"] = layer["class_name"]
        config = layer.get("config")
        if not isinstance(config, dict):
            continue
        for key, value in config.items():
            if key.endswith("activation") and isinstance(value, dict) and value.get("class_name") == "function":
                config[key] = value["config"]
