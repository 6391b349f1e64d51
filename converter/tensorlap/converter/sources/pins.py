"""Fix an input at one value, as for a switch between training and inference."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import tensorflow as tf

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array, Predictor
from tensorlap.converter.graph.nodes import TensorType
from tensorlap.converter.sources.model import LoadedModel

# By the name of a number that steers training, the value that it has for inference.
AT_INFERENCE = {re.compile("(?i)keep"): "1", re.compile("(?i)drop|rate|train|phase"): "0"}


def pinned(model: LoadedModel, given: Mapping[str, object]) -> LoadedModel:
    if not given:
        return model
    pins = {}
    for name, value in given.items():
        if (key := name if name in model.pinnable else name.removesuffix(":0")) not in model.pinnable:
            raise ConversionError(f"--pin names {name}, but the model's inputs are {', '.join(model.pinnable)}.")
        pins[key] = _as_array(key, value, model.pinnable[key])

    def with_pins(run: Predictor) -> Predictor:
        return lambda feed: run({**feed, **pins})

    timer = model.framework.timer
    return replace(
        model,
        origin=None,
        pipeline=None,
        read=lambda: model.read_pinned(pins),
        answer=with_pins(model.answer),
        as_published=model.as_published and with_pins(model.as_published),
        runner=lambda device: with_pins(model.runner(device)),
        framework=replace(model.framework, timer=lambda feed: timer({**feed, **pins})) if timer else model.framework,
    )


def likely_pins(inputs: Mapping[str, TensorType]) -> dict[str, str]:
    """For the inputs that look as if they only steer training, their values at inference."""
    pins = {}
    for name, own in inputs.items():
        if own.shape in (None, (), (1,)):
            values = (value for pattern, value in AT_INFERENCE.items() if pattern.search(name))
            pins[name] = "false" if own.dtype == tf.bool else next(values, "")
    return {name: value for name, value in pins.items() if value}


def pin_flags(pins: Mapping[str, str]) -> list[str]:
    return [f"--pin {shlex.quote(f'{name}={value}')}" for name, value in pins.items()]


def _as_array(name: str, given: object, own: TensorType) -> Array:
    is_text = own.dtype == tf.string
    kind = "true or false" if own.dtype == tf.bool else "a whole number" if own.dtype.is_integer else "a number"
    unfit = ConversionError(f"--pin gives {name} the value {given!r}, and it is {own.dtype.name}. Give {kind}.")
    try:
        if is_text:
            array = np.asarray(np.char.encode(np.asarray(given, str)), object)
        else:
            numbers = np.asarray(json.loads(given.lower()) if isinstance(given, str) else given)
            array = numbers.astype(own.dtype.as_numpy_dtype)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise unfit from error
    if not is_text and (numbers.dtype.kind not in "biuf" or not (own.dtype.is_floating or (array == numbers).all())):
        raise unfit
    if not array.ndim:
        return np.full([1 if size is None else size for size in own.shape or ()], array, array.dtype)
    if not tf.TensorShape(own.shape).is_compatible_with(array.shape):
        raise ConversionError(
            f"--pin gives {name} the shape {list(array.shape)}, and it has {list(own.shape or ())}. "
            "Give lists of that shape, as in [[1, 2]]."
        )
    return array
