"""Untrained models whose weights have the spread of trained ones."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import applications, layers

from tensorlap.converter.arrays import Array
from tensorlap.converter.demos.untrained import calibrate, transformer


def _calibrated(model: Any, batch: int) -> Any:
    calibrate(model, example(model, batch))
    return model


def _application(kind: Callable[..., Any], side: int, classes: int = 10, **options: object) -> Any:
    image = keras.Input((side, side, 3), name="x")
    options |= {"weights": None, "classes": classes, "classifier_activation": None}
    return _calibrated(kind(input_tensor=image, input_shape=(side, side, 3), **options), 16)


def _text_encoder() -> Any:
    """Four blocks of width 256, on 128 tokens. GELU is in its tanh form, which every rival converts."""
    ids = keras.Input((128,), dtype="int32", name="x")
    state = layers.Embedding(100, 256)(ids)
    for _ in range(4):
        attended = layers.MultiHeadAttention(num_heads=4, key_dim=64)(state, state)
        state = layers.LayerNormalization()(state + attended)
        hidden = keras.activations.gelu(layers.Dense(1024)(state), approximate=True)
        state = layers.LayerNormalization()(state + layers.Dense(256)(hidden))
    return _calibrated(keras.Model(ids, layers.Dense(10)(layers.GlobalAveragePooling1D()(state))), 2)


def _unet() -> Any:
    """On 256 by 256 pixels, with 16 channels at the top and 128 at the bottom."""

    def convolved(x: Any, channels: int) -> Any:
        return layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(channels, 3, padding="same")(x)))

    def level(x: Any, channels: int) -> Any:
        x = convolved(convolved(x, channels), channels)
        if channels == 128:
            return x
        below = layers.UpSampling2D(interpolation="bilinear")(level(layers.MaxPooling2D()(x), 2 * channels))
        return convolved(convolved(layers.concatenate([below, x]), channels), channels)

    image = keras.Input((256, 256, 3), name="x")
    return _calibrated(keras.Model(image, layers.Conv2D(1, 1)(level(image, 16))), 2)


def lstm(steps: int | None, features: int, units: int) -> Any:
    return keras.Sequential([keras.Input((steps, features), name="x"), layers.LSTM(units), layers.Dense(4)])


FULL_SIZE: dict[str, Callable[[], Any]] = {
    "mobilenet_v2_224": lambda: _application(applications.MobileNetV2, 224, 1000),
    "mobilenet_v3_224": lambda: _application(applications.MobileNetV3Small, 224, 1000, include_preprocessing=False),
    "text_encoder": _text_encoder,
    "unet": _unet,
    "lstm_128": lambda: lstm(64, 40, 128),
}
BUILDERS: dict[str, Callable[[], Any]] = {
    "mobilenet_v2": lambda: _application(applications.MobileNetV2, 96),
    "mobilenet_v3": lambda: _application(applications.MobileNetV3Small, 96, include_preprocessing=False),
    "resnet50": lambda: _application(applications.ResNet50, 64),
    "densenet121": lambda: _application(applications.DenseNet121, 64),
    "transformer": lambda: transformer(lambda step: None).model,
    "lstm": lambda: lstm(32, 64, 64),
    **FULL_SIZE,
}


def build(name: str) -> Any:
    keras.utils.set_random_seed(0)
    return BUILDERS[name]()


def example(model: Any, batch: int = 1) -> Array:
    rng, [spec] = np.random.default_rng(batch), model.inputs
    shape = (batch, *spec.shape[1:])
    return np.asarray(rng.integers(0, 100, shape) if spec.dtype == "int32" else rng.normal(size=shape), spec.dtype)
