"""Untrained models whose weights have the spread of trained ones."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import applications, layers

from tensorlap.converter.arrays import Array
from tensorlap.converter.demos.untrained import calibrate, transformer


def _application(kind: Callable[..., Any], side: int, **options: object) -> Any:
    image = keras.Input((side, side, 3), name="x")
    model = kind(
        input_tensor=image, input_shape=(side, side, 3), weights=None, classes=10, classifier_activation=None, **options
    )
    calibrate(model, example(model, 16))
    return model


BUILDERS: dict[str, Callable[[], Any]] = {
    "mobilenet_v2": lambda: _application(applications.MobileNetV2, 96),
    "mobilenet_v3": lambda: _application(applications.MobileNetV3Small, 96, include_preprocessing=False),
    "resnet50": lambda: _application(applications.ResNet50, 64),
    "densenet121": lambda: _application(applications.DenseNet121, 64),
    "transformer": lambda: transformer(lambda step: None).model,
    "lstm": lambda: keras.Sequential([keras.Input((32, 64), name="x"), layers.LSTM(64), layers.Dense(4)]),
}


def build(name: str) -> Any:
    keras.utils.set_random_seed(0)
    return BUILDERS[name]()


def example(model: Any, batch: int = 1) -> Array:
    rng, [spec] = np.random.default_rng(batch), model.inputs
    shape = (batch, *spec.shape[1:])
    return np.asarray(rng.integers(0, 100, shape) if spec.dtype == "int32" else rng.normal(size=shape), spec.dtype)
