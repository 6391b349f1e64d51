"""Every public class in `keras.layers`. One with no recipe here is tried with its defaults, on an image."""

import inspect
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers

from scripts.walk.arrays import floats, fractions, integers, words
from scripts.walk.comparison import Example, of_function, of_layer

NOT_FOR_INFERENCE = {
    "FlaxLayer": "It runs on JAX.",
    "InputLayer": "It only declares an input.",
    "JaxLayer": "It runs on JAX.",
    "Layer": "A base class.",
    "MaxNumBoundingBoxes": "It prepares training labels.",
    "TorchModuleWrapper": "It runs on PyTorch.",
    "Wrapper": "A base class.",
}

VECTOR, SERIES, OTHER_SERIES = floats(2, 12), floats(2, 7, 6), floats(2, 7, 6, seed=1)
IMAGE = (fractions(2, 9, 10, 3) * 255).round()
BY_DIMENSIONS = {"1D": SERIES, "2D": floats(2, 9, 10, 3), "3D": floats(2, 5, 6, 7, 2)}
IDS = np.concatenate([integers(2, 5, low=1), np.array([[3, 0], [0, 0]], np.int32)], 1)
VOCABULARY = ["red", "green", "café"]

# By the start of a class's name, the longest first: its arguments.
ARGUMENTS: dict[str, dict[str, Any]] = {
    "Activation": {"activation": "gelu"},
    "Adaptive": {"output_size": 3},
    "AlphaDropout": {"rate": 0.5},
    "AveragePooling": {"pool_size": 3, "strides": 2, "padding": "same"},
    "CategoryEncoding": {"num_tokens": 10},
    "CenterCrop": {"height": 5, "width": 6},
    "Conv": {"filters": 4, "kernel_size": 3, "strides": 2, "padding": "same"},
    "ConvLSTM": {"filters": 2, "kernel_size": 2, "padding": "same", "return_sequences": True},
    "Cropping": {"cropping": 1},
    "Dense": {"units": 4},
    "DepthwiseConv": {"kernel_size": 3, "depth_multiplier": 2},
    "Discretization": {"bin_boundaries": [50.0, 100.0, 200.0]},
    "Dropout": {"rate": 0.5},
    "EinsumDense": {"equation": "abcd,de->abce", "output_shape": (9, 10, 4), "bias_axes": "e"},
    "Embedding": {"input_dim": 10, "output_dim": 4},
    "GRU": {"units": 4, "return_sequences": True},
    "GaussianDropout": {"rate": 0.5},
    "GaussianNoise": {"stddev": 1},
    "GroupNormalization": {"groups": 3},
    "Hashing": {"num_bins": 97},
    "IntegerLookup": {"vocabulary": [7, 3, 1]},
    "LSTM": {"units": 4, "return_state": True},
    "Lambda": {"function": keras.ops.square},
    "MaxPooling": {"pool_size": 3, "strides": 2, "padding": "same"},
    "MelSpectrogram": {"fft_length": 128, "sequence_stride": 64, "num_mel_bins": 8},
    "Normalization": {"mean": 100.0, "variance": 50.0},
    "Permute": {"dims": (3, 1, 2)},
    "RandomCrop": {"height": 5, "width": 6},
    "RandomPosterization": {"factor": 4},
    "RandomTranslation": {"height_factor": 0.2, "width_factor": 0.2},
    "RandomZoom": {"height_factor": 0.2},
    "RepeatVector": {"n": 3},
    "Rescaling": {"scale": 1 / 255, "offset": -0.5},
    "Reshape": {"target_shape": (-1, 6)},
    "Resizing": {"height": 6, "width": 13},
    "ReversibleEmbedding": {"input_dim": 10, "output_dim": 4},
    "STFTSpectrogram": {"frame_length": 64, "frame_step": 32, "fft_length": 64},
    "SeparableConv": {"filters": 4, "kernel_size": 3, "dilation_rate": 2},
    "SimpleRNN": {"units": 4, "go_backwards": True},
    "SpatialDropout": {"rate": 0.5},
    "StringLookup": {"vocabulary": VOCABULARY, "mask_token": ""},
    "TernaryDense": {"units": 4},
    "TextVectorization": {"vocabulary": VOCABULARY, "output_sequence_length": 4},
}
INPUTS = {
    **dict.fromkeys(("CategoryEncoding", "Embedding", "IntegerLookup", "ReversibleEmbedding"), IDS),
    **dict.fromkeys(("GRU", "LSTM", "SimpleRNN"), SERIES),
    **{f"ConvLSTM{n}D": floats(2, 3, *(4, 5, 3)[:n], 2) for n in (1, 2, 3)},
    "Hashing": integers(2, 7, low=-1000, high=2_000_000),
    "MelSpectrogram": floats(2, 512),
    "RepeatVector": VECTOR,
    "STFTSpectrogram": floats(2, 256, 1),
    "StringLookup": words(2, 5),
    "TextVectorization": words(2, 1),
}


def _on_a_pair(name: str, **arguments: Any) -> Example:
    layer = getattr(layers, name)(**arguments)
    return of_layer(lambda a, b: layer([a, b]), SERIES, OTHER_SERIES)


def _saved_model_as_layer() -> Example:
    with tempfile.TemporaryDirectory() as folder:
        of_layer(layers.Dense(3), VECTOR).source.export(folder, verbose=False)
        return of_layer(layers.TFSMLayer(folder), VECTOR)


def _masked(layer: Any) -> Example:
    return of_layer(lambda ids: layer(layers.Embedding(10, 4, mask_zero=True)(ids)), IDS)


RECIPES: dict[str, Callable[[], Example]] = {
    **{
        name: partial(_on_a_pair, name)
        for name in (
            "Add",
            "AdditiveAttention",
            "Attention",
            "Average",
            "Concatenate",
            "Maximum",
            "Minimum",
            "Multiply",
        )
    },
    "Bidirectional": lambda: _masked(layers.Bidirectional(layers.LSTM(3, return_sequences=True))),
    "Dot": lambda: _on_a_pair("Dot", axes=2, normalize=True),
    # It returns its own input, which a functional model takes for a cycle.
    "Equalization": lambda: of_function(partial(layers.Equalization(), training=False), IMAGE),
    "GRUCell": lambda: _masked(layers.RNN(layers.GRUCell(3))),
    "GroupQueryAttention": lambda: of_layer(layers.GroupQueryAttention(3, 4, 2), SERIES, OTHER_SERIES),
    "HashedCrossing": lambda: of_layer(lambda a, b: layers.HashedCrossing(97)((a, b)), IDS[:, :1], IDS[:, 1:2] * 999),
    "LSTMCell": lambda: _masked(layers.RNN(layers.LSTMCell(3), unroll=True)),
    "Masking": lambda: of_layer(lambda x: layers.GRU(3)(layers.Masking()(x)), SERIES * (IDS[..., None] > 0)),
    "MultiHeadAttention": lambda: of_layer(
        partial(layers.MultiHeadAttention(2, 3), use_causal_mask=True), SERIES, OTHER_SERIES
    ),
    "Pipeline": lambda: of_layer(layers.Pipeline([layers.Rescaling(0.1), layers.CenterCrop(5, 5)]), IMAGE),
    "RNN": lambda: of_layer(lambda x, h: layers.RNN(layers.GRUCell(12))(x, initial_state=h), SERIES, VECTOR),
    "SimpleRNNCell": lambda: _masked(layers.RNN(layers.SimpleRNNCell(3), return_sequences=True)),
    "SpectralNormalization": lambda: of_layer(layers.SpectralNormalization(layers.Dense(3)), VECTOR),
    "StackedRNNCells": lambda: of_layer(
        layers.RNN(layers.StackedRNNCells([layers.LSTMCell(3), layers.GRUCell(2)])), SERIES
    ),
    "Subtract": lambda: _on_a_pair("Subtract"),
    "TFSMLayer": _saved_model_as_layer,
    "TimeDistributed": lambda: of_layer(layers.TimeDistributed(layers.Conv2D(2, 3)), BY_DIMENSIONS["3D"]),
}


def _plain(name: str) -> Example:
    kind = getattr(layers, name)
    start = max((start for start in ARGUMENTS if name.startswith(start)), key=len, default="")
    arguments = ARGUMENTS.get(start, {})
    factor = inspect.signature(kind).parameters.get("factor")
    if factor and factor.default is factor.empty:
        arguments = {"factor": 0.2, **arguments}
    is_picture = "preprocessing" in kind.__module__ or name == "EinsumDense"
    by_name = next((x for key, x in BY_DIMENSIONS.items() if key in name), IMAGE if is_picture else BY_DIMENSIONS["2D"])
    return of_layer(kind(**arguments), INPUTS.get(name, by_name))


def examples() -> dict[str, Callable[[], Example] | str]:
    """For each class a way to build its example, or why it has none."""
    classes = {
        name: kind for name, kind in vars(layers).items() if inspect.isclass(kind) and issubclass(kind, layers.Layer)
    }
    shortest = {kind: name for name, kind in sorted(classes.items(), key=lambda item: -len(item[0]))}
    names = sorted(kind.__name__ if kind.__name__ in classes else name for kind, name in shortest.items())
    names = ["GroupQueryAttention" if name == "GroupedQueryAttention" else name for name in names]
    return {name: NOT_FOR_INFERENCE.get(name) or RECIPES.get(name) or partial(_plain, name) for name in names}
