"""A SavedModel with no signature that is itself callable, as most of TF Hub's are."""

from typing import Any

import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.sources.function.model import from_function
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.sources.shared.file_ops import LOADS_VOCABULARY, refuse_file_ops
from tensorlap.converter.sources.shared.graph_defs import needed_part
from tensorlap.converter.sources.shared.structures import leaves


def load_reusable(source: ModelFile, meta: Any) -> LoadedModel:
    unusable = ConversionError(
        f"{source.path} has no signature. Save it with tf.saved_model.save(model, path, signatures=function)."
    )
    # Loading one of TensorFlow 1 would run ops that are not checked here, and it is never callable.
    if not meta.HasField("object_graph_def"):
        raise unusable
    # Loading runs the functions that set up its tables.
    functions = needed_part(meta.graph_def, [], meta.object_graph_def.concrete_functions)
    refuse_file_ops(functions, str(source.path), LOADS_VOCABULARY)
    if any(node.user_object.identifier == "optimizer" for node in meta.object_graph_def.nodes):
        import tf_keras  # noqa: F401  # it teaches TensorFlow to revive Keras 2's optimisers
    try:
        loaded = tf.saved_model.load(str(source.path))
    except Exception as error:
        raise ConversionError(
            f"TensorFlow {tf.__version__} could not load {source.path}: {summary_of(error)}. Export the model again."
        ) from error
    traces = getattr(getattr(loaded, "__call__", None), "concrete_functions", [])  # noqa: B004
    # Keras traces it for training too, and its first flag is that.
    usable = [each for each in traces if not any(leaf is True for _, leaf in leaves(each.structured_input_signature))]
    if not usable:
        raise unusable
    usable[0].owner = loaded  # keeps its variables alive
    return from_function(usable[0])
