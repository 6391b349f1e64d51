"""What every loader returns."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import keras
import tensorflow as tf

from tensorlap.bundle.guards import Guard
from tensorlap.bundle.tasks import Task
from tensorlap.converter.arrays import Array, Feed, Predictor, RawPipeline, State, Tokenizer
from tensorlap.converter.graph.nodes import Graph, TensorType
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.sources.writing import Writer

MODEL_REFUSALS = (tf.errors.OpError, ValueError)  # what a model raises at an input that it does not take
QUANTISED_TOLERANCE = 5e-2  # a value on the border of two levels of 256 rounds either way, as in bfloat16
NO_CPU_KERNEL = re.compile(r"(?i)N[CD]*HW|data.format|dilat|grouped conv")


@dataclass(frozen=True)
class Framework:
    """What runs the original model."""

    name: str
    versions: Mapping[str, str] = field(default_factory=dict)  # by package
    timer: Callable[[Feed], float] | None = None  # one inference in ms, if it runs in another process


TENSORFLOW = Framework("TensorFlow")


def _unpinnable(pins: Feed) -> Graph:
    raise NotImplementedError("its importer offers nothing to pin")


@dataclass(frozen=True)
class LoadedModel:
    name: str
    read: Callable[[], Graph]  # a new copy each time
    answer: Predictor  # the user's own model on the CPU, which the reference comes from
    runner: Callable[[str], Predictor]  # for a device: TensorFlow's usual way to run it, for timing
    warnings: list[str] = field(default_factory=list)
    signatures: list[str] = field(default_factory=list)
    call: Any = None  # for a model that lives in Python: from tensors in order to tensors by name
    origin: Any = None  # the Keras model, concrete function or file, unless the model was cut from it
    is_cut: bool = False  # whether its importer has applied the options `inputs` and `outputs` itself
    pinnable: Mapping[str, TensorType] = field(default_factory=dict)  # its inputs, and placeholders with a default
    read_pinned: Callable[[Feed], Graph] = _unpinnable  # with constants in place of some of those
    state: Sequence[State] = ()
    may_show_state: bool = False  # whether inputs and outputs that are named alike are taken for state
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the titles that it was fitted with, by input
    generated: Sequence[Feed] = ()  # inputs that suit it better than noise does
    as_imported: "LoadedModel | None" = None  # before any pin or cut, to try others on
    framework: Framework = TENSORFLOW
    is_quantised: bool = False  # whether it rounds the values between its layers to small integers
    has_integers: bool = False  # whether its weights were quantised, and should stay so
    as_published: Predictor | None = None  # with the file's own rounding of activations, if `answer` leaves that out
    settings: SampleOptions = field(default_factory=SampleOptions)  # the labels and image settings that came with it
    task: Task | None = None  # if its own files say all of it
    pipeline: RawPipeline | None = None  # the user's own Python code, from a raw input to the answer
    tokenizers: Callable[[Graph], Sequence[Tokenizer]] = lambda graph: ()  # for those of its inputs that need one
    close: Callable[[], None] = lambda: None
    guards: Sequence[Guard] = ()
    writer: Writer | None = None  # if it writes token by token; `answer` then gives the first token's logits

    def guards_on(self, graph: Graph) -> list[Guard]:
        """Those that a cut or a pin has left their inputs."""
        return [guard for guard in self.guards if set(guard.inputs) <= graph.inputs.keys()]


def versions_of(model: LoadedModel) -> dict[str, str]:
    """Of the packages that convert it."""
    return {"tensorflow": tf.__version__, "keras": keras.__version__, **model.framework.versions}


def read_ahead(model: LoadedModel) -> tuple[LoadedModel, Graph]:
    """Its graph to look at, and a model whose next reader gets that same copy, since reading takes time."""
    unread = [graph := model.read()]
    return replace(model, read=lambda: unread.pop() if unread else model.read()), graph


def or_compiled(plain: Predictor, compiled: Predictor) -> Predictor:
    """Some convolutions that train on a GPU run on TensorFlow's CPU only through XLA.

    It is kept for those, since XLA would also let pass an index that is out of range.
    """
    chosen = plain

    def run(feed: Feed) -> dict[str, Array]:
        nonlocal chosen
        try:
            return chosen(feed)
        except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError) as error:
            if chosen is compiled or not NO_CPU_KERNEL.search(error.message):
                raise
        chosen = compiled
        return compiled(feed)

    return run
