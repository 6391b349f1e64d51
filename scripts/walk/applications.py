"""The smallest member of each family in `keras.applications`, with calibrated weights."""

import inspect
from collections.abc import Callable
from functools import partial

import keras

from scripts.walk.arrays import fractions
from scripts.walk.comparison import Example, of_model
from tensorlap.converter.demos.untrained import calibrate

SMALLEST = {
    "convnext": "ConvNeXtTiny",
    "mobilenet_v3": "MobileNetV3Small",
    "nasnet": "NASNetMobile",
    "resnet": "ResNet50",
    "resnet_v2": "ResNet50V2",
}
SIDES = {"inception_resnet_v2": 107, "inception_v3": 107, "xception": 71}


def _example(name: str, side: int) -> Example:
    build = getattr(keras.applications, name)
    backbone = build(weights=None, include_top=False, input_shape=(side, side, 3), pooling="avg")
    model = keras.Model(backbone.inputs[0], keras.layers.Dense(10)(backbone.output))
    scale = 255 if "include_preprocessing" in inspect.signature(build).parameters else 1
    calibrate(model, fractions(8, side, side, 3, seed=1) * scale)
    example = of_model(model, fractions(2, side, side, 3) * scale)
    # One batch size, since a software GPU takes minutes to compile the shaders for each.
    return Example(example.source, example.run, example.feeds[:1])


def examples() -> dict[str, Callable[[], Example] | str]:
    families: dict[str, str] = {}
    for name, build in sorted(vars(keras.applications).items()):
        if inspect.isfunction(build) and name[0].isupper():
            family = build.__module__.rpartition(".")[2]
            families.setdefault(family, SMALLEST.get(family, name))
    return {name: partial(_example, name, SIDES.get(family, 64)) for family, name in families.items()}
