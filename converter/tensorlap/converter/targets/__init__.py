"""One file for each way of making a TF.js model. Each turns a `Subject` into a `Draft`."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version

import tensorflow as tf

from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.job import Job
from tensorlap.converter.samples.user_samples import Given
from tensorlap.converter.sources.model import LoadedModel


@dataclass(frozen=True)
class Subject:
    model: LoadedModel
    graph: Graph  # as it was read
    given: Given
    job: Job
    announce: Callable[[str], None]
    cleanup: ExitStack  # closes once the bundle is written


def heading(model_format: str) -> Json:
    return {"format": model_format, "generatedBy": tf.__version__, "convertedBy": f"tensorlap {version('tensorlap')}"}
