"""Keras 2's CuDNNLSTM and CuDNNGRU run only on CUDA. Its plain LSTM and GRU compute the same."""

import functools
import sys
from typing import Any

import numpy as np

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.tf_private import all_layers, symbolic_tensors
from tensorlap.converter.sources.keras.files import objects_in

PLAIN = {
    "CuDNNLSTM": ("LSTM", {"recurrent_activation": "sigmoid"}),
    "CuDNNGRU": ("GRU", {"recurrent_activation": "sigmoid", "reset_after": True}),
}


def with_plain_layers(model: Any) -> Any:
    """A model that shares all its other layers with this one, or this one if it has none of cuDNN's."""
    copies: list[tuple[Any, Any]] = []

    @functools.cache  # a layer that is used twice stays one layer
    def plain(layer: Any) -> Any:
        if not any(type(each).__name__ in PLAIN for each in [layer, *all_layers(layer)]):
            return layer
        library = sys.modules["tf_keras"]
        if type(layer) is library.layers.TimeDistributed:
            return library.layers.TimeDistributed(plain(layer.layer), name=layer.name)
        if symbolic_tensors(layer) is not None:
            return library.models.clone_model(layer, clone_function=plain)
        if type(layer).__name__ not in PLAIN and type(layer) is not library.layers.Bidirectional:
            raise ConversionError(
                f"{layer.name} calls a cuDNN layer from its own code, and that runs only on CUDA. Save the model's "
                "weights to an .h5 file, build it with LSTM or GRU in that layer's place, and load them into it."
            )
        description = {"class_name": type(layer).__name__, "config": layer.get_config()}
        for each in objects_in(description):
            if each["class_name"] in PLAIN:
                kind, settings = PLAIN[each["class_name"]]
                config = each["config"] | settings
                each.clear()
                each.update(class_name=kind, config=config)
        copies.append((layer, library.layers.deserialize(description)))
        return copies[-1][1]

    result = plain(model)
    for old, new in copies:
        weights = old.get_weights()
        new.set_weights([each for at in range(0, len(weights), 3) for each in _plain_weights(*weights[at : at + 3])])
    return result


def _plain_weights(kernel: Array, recurrent: Array, bias: Array) -> list[Array]:
    """cuDNN reads each gate's matrix as units by inputs. It has two biases, which only a GRU must keep apart."""
    units = len(recurrent)
    gates = kernel.shape[1] // units
    matrices = [
        np.hstack([gate.reshape(units, -1).T for gate in np.hsplit(each, gates)]) for each in (kernel, recurrent)
    ]
    biases = bias.reshape(2, -1)
    return [*matrices, biases if gates == 3 else biases.sum(axis=0)]
