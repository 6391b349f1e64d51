"""The first keys of a model.json."""

from importlib.metadata import version

import tensorflow as tf

from tensorlap.bundle.tfjs_model import Json


def heading(model_format: str) -> Json:
    return {"format": model_format, "generatedBy": tf.__version__, "convertedBy": f"tensorlap {version('tensorlap')}"}
