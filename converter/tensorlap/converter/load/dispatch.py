"""Pick the loader for a source."""

from collections.abc import Callable
from dataclasses import replace

import keras
import tensorflow as tf

from tensorlap.converter.errors import ConversionError
from tensorlap.converter.load.detect import Format, ModelFile
from tensorlap.converter.load.function import from_function
from tensorlap.converter.load.keras_file import load_keras_file
from tensorlap.converter.load.keras_model import from_keras
from tensorlap.converter.load.model import LoadedModel
from tensorlap.converter.load.saved_model import load_saved_model

LOADERS: dict[Format, Callable[[ModelFile], LoadedModel]] = {
    "keras": load_keras_file,
    "h5": load_keras_file,
    "saved_model": load_saved_model,
}


def load(source: object) -> LoadedModel:
    if isinstance(source, ModelFile):
        return replace(LOADERS[source.format](source), name=source.name)
    if isinstance(source, keras.Model):
        return from_keras(source)
    if isinstance(source, tf.types.experimental.PolymorphicFunction | tf.types.experimental.ConcreteFunction):
        return from_function(source)
    raise ConversionError(
        f"A {type(source).__name__} cannot be converted. Give a Keras 3 model, a tf.function, or a model's path."
    )
