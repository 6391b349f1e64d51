"""Pick the loader for a source, and apply the user's cuts."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import tensorflow as tf

from tensorlap.common.errors import ConversionError
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.archive import unpack
from tensorlap.converter.sources.cut import cut
from tensorlap.converter.sources.detect import Format, ModelFile, detect
from tensorlap.converter.sources.frozen.files import load_frozen
from tensorlap.converter.sources.function.model import from_function
from tensorlap.converter.sources.keras.files import KERAS_METADATA, load_keras_file
from tensorlap.converter.sources.keras.model import from_keras, is_keras_model, part_between_layers
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.saved_model.signatures import load_saved_model
from tensorlap.converter.sources.shared.examples import with_features_as_inputs
from tensorlap.converter.sources.unsupported import ACCEPTED

GRAPH_LOADERS: dict[Format, Callable[[ModelFile, LoadOptions], LoadedModel]] = {
    "saved_model": load_saved_model,
    "frozen_graph": load_frozen,
    "frozen_text": load_frozen,
}


@contextmanager
def loaded(source: object, options: LoadOptions) -> Iterator[LoadedModel]:
    if not isinstance(source, ModelFile):
        yield _load(source, options)
        return
    with ExitStack() as cleanup:
        file = cleanup.enter_context(_unpacked(source)) if source.format == "archive" else source
        model = _load(file, options)
        yield replace(model, name=source.name, warnings=[*file.notes, *model.warnings])


@contextmanager
def _unpacked(archive: ModelFile) -> Iterator[ModelFile]:
    with tempfile.TemporaryDirectory(prefix="tensorlap-") as folder:
        unpack(archive.path, Path(folder))
        try:
            inner = detect(Path(folder))
            if inner.format == "archive":
                raise ConversionError(f"{archive.path} holds another archive. {ACCEPTED}")
            yield replace(inner, notes=[note.replace(folder, str(archive.path)) for note in inner.notes])
        except ConversionError as error:
            raise ConversionError(str(error).replace(folder, str(archive.path)), error.exit_status) from error


def _load(source: object, options: LoadOptions) -> LoadedModel:
    if options.signature is not None and getattr(source, "format", None) != "saved_model":
        raise ConversionError("--signature is for a SavedModel, and this is not one. Leave it out.")
    if isinstance(source, ModelFile) and source.format == "tfjs":
        raise ConversionError(f"{source.path} is a TensorFlow.js model. Unpack it, and give its model.json.")
    if options.as_keras and isinstance(source, ModelFile) and (source.path / KERAS_METADATA).is_file():
        load_saved_model(source, options)  # refuses a graph that touches files, before Keras revives it
        source = load_keras_file(source, options)
    if isinstance(source, ModelFile) and source.format not in GRAPH_LOADERS:
        source = load_keras_file(source, options)

    if isinstance(source, ModelFile):
        model = replace(GRAPH_LOADERS[source.format](source, options), origin=source)
    elif is_keras_model(source):
        if (part := part_between_layers(source, options)) is not None:
            source, options = part, replace(options, inputs=(), outputs=())
        model = from_keras(source, options.shapes)
    elif isinstance(source, tf.types.experimental.PolymorphicFunction | tf.types.experimental.ConcreteFunction):
        model = from_function(source)
    else:
        raise ConversionError(
            f"A {type(source).__name__.lstrip('_')} cannot be converted. Give a Keras model, a tf.function, or "
            "the path of a model's file or SavedModel folder."
        )
    model = with_features_as_inputs(model)
    return cut(model, options.inputs, options.outputs) if options.inputs or options.outputs else model
