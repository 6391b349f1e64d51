"""Every kind of source, in the order in which they are tried."""

from tensorlap.common.errors import ConversionError
from tensorlap.converter.sources.classical.importer import ClassicalImporter
from tensorlap.converter.sources.frozen.importer import FrozenGraphImporter
from tensorlap.converter.sources.function.importer import FunctionImporter
from tensorlap.converter.sources.hugging_face.importer import HuggingFaceImporter
from tensorlap.converter.sources.importer import Importer
from tensorlap.converter.sources.keras.importer import KerasImporter
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.sources.onnx.importer import OnnxImporter
from tensorlap.converter.sources.pytorch.importer import PyTorchImporter
from tensorlap.converter.sources.saved_model.importer import SavedModelImporter
from tensorlap.converter.sources.tfjs.importer import TfjsImporter

IMPORTERS: tuple[Importer, ...] = (
    SavedModelImporter(),
    HuggingFaceImporter(),
    PyTorchImporter(),
    ClassicalImporter(),
    KerasImporter(),
    TfjsImporter(),
    FrozenGraphImporter(),
    OnnxImporter(),
    FunctionImporter(),
)


def importer_for(source: object) -> Importer:
    for importer in IMPORTERS:
        if source.format in importer.formats if isinstance(source, ModelFile) else importer.recognises_object(source):
            return importer
    raise ConversionError(
        f"A {type(source).__name__.lstrip('_')} cannot be converted. Give a Keras model, a PyTorch module, "
        "a scikit-learn pipeline, a tf.function, or the path of a model's file or SavedModel folder."
    )


def prepare(source: object) -> None:
    """An archive has no importer, and waits until it is unpacked."""
    if isinstance(source, ModelFile) and source.format != "archive":
        importer_for(source).prepare()
