"""How to read a source, which samples to run it on, and what to write."""

from __future__ import annotations

import importlib.util
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from tensorlap.bundle.names import INTEGER_ENCODINGS, OWN_METADATA, Activation, Encoding, Resize, TaskName, check_name
from tensorlap.common.errors import ConversionError, summary_of

if TYPE_CHECKING:
    from tensorlap.bundle.images import ImagePreprocessing
    from tensorlap.bundle.manifest import Engine, Layout

SHARD_BYTES = 4 * 2**20  # small enough for browsers to cache
CONTEXTS = range(16, 2**17 + 1)


@dataclass(frozen=True)
class LoadOptions:
    signature: str | None = None
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    shapes: Mapping[str, Sequence[int | None]] = field(default_factory=dict)  # "" names a model's only input
    imports: Sequence[str] = ()
    trust: bool = False
    tags: Sequence[str] | None = None
    as_keras: bool = False  # revive the layers of a SavedModel that Keras 2 wrote
    pins: Mapping[str, object] = field(default_factory=dict)  # a value, or its text as on the command line
    examples: Sequence[tuple[str, object]] = ()  # the samples as given, for a model that cannot be read without one
    task: TaskName | None = None  # as given, for a source that is loaded in another way for each
    context: int | None = None  # how many tokens a decoder's cache holds
    state: Mapping[str, str] | None = None  # for inputs, the outputs that are their next values

    def __post_init__(self) -> None:
        if self.context is not None and not (isinstance(self.context, int) and self.context in CONTEXTS):
            raise ConversionError(
                f"--context is {self.context!r}. Give a number of tokens from {CONTEXTS[0]} to {CONTEXTS[-1]:,}."
            )
        for name in ("inputs", "outputs", "imports", "tags"):
            if isinstance(value := getattr(self, name), str):
                raise ConversionError(f"{name} is {value!r}. Give a list, as in [{value!r}].")
        if not isinstance(self.state, Mapping | None):
            raise ConversionError(f"state is {self.state!r}. Give outputs by input, as in {{'h': 'next_h'}}.")
        if not isinstance(self.pins, Mapping):
            raise ConversionError(f"pins is {self.pins!r}. Give values by name, as in {{'keep_prob': 1}}.")
        for name, shape in self.shapes.items():
            if not all(size is None or (isinstance(size, int) and 0 < size < 2**31) for size in shape):
                raise ConversionError(f"The shape of {name or 'the input'} is {list(shape)}. Give sizes above 0.")


@dataclass(frozen=True)
class SampleOptions:
    given: Sequence[tuple[str, object]] = ()  # an input's name or "", and a path or an array
    labels: object = None  # a path, or the names
    image_range: str | None = None
    image_resize: Resize | None = None
    image_channels: str | None = None
    truth: object = None  # the name of a column or an array in the samples, a .npy file, or the values
    task: TaskName | None = None
    task_output: str | None = None
    activation: Activation | None = None
    image: ImagePreprocessing | None = None  # as it came with the model
    sampling_rate: int | None = None  # likewise, if it takes a sound
    columns: Sequence[str] | Mapping[str, Sequence[str]] | None = None  # titles, for the only input or by its name

    def __post_init__(self) -> None:
        check_choice("image_resize", self.image_resize, (None, *get_args(Resize)))
        check_choice("task", self.task, (None, *get_args(TaskName)))
        check_choice("activation", self.activation, (None, *get_args(Activation)))
        check_choice("image_channels", self.image_channels, (None, "rgb", "bgr"))
        for titles in self.columns_by_input.values():
            if isinstance(titles, str) or len({str(title).casefold() for title in titles}) < max(len(titles), 1):
                raise ConversionError(f"columns is {titles!r}. Give a list of titles, each once, as in age,height.")

    @property
    def columns_by_input(self) -> Mapping[str, Sequence[str]]:
        """Where "" stands for the only input."""
        return self.columns if isinstance(self.columns, Mapping) else {} if self.columns is None else {"": self.columns}

    def over(self, defaults: SampleOptions) -> SampleOptions:
        return replace(defaults, **{name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class WriteOptions:
    layout: Layout = "graph"
    engine: Engine = "tensorlap"
    # Patterns of weights' names. An encoding with none takes every weight that no pattern does.
    quantize: Mapping[Encoding, Sequence[str]] = field(default_factory=dict)
    max_error: float | None = None
    shard_bytes: int = SHARD_BYTES
    metadata: Mapping[str, object] = field(default_factory=dict)
    model_only: bool = False
    optimize: bool = True
    intermediates: bool = False
    # For command lines that were written for tensorflowjs_converter.
    skip_op_check: bool = False
    control_flow_v2: bool = True
    beside_other_files: bool = False
    max_accuracy_loss: float | None = None
    for_tfjs: bool = False  # even if the source's weights are integers

    def __post_init__(self) -> None:
        check_choice("layout", self.layout, ("graph", "layers"))
        check_choice("engine", self.engine, ("tensorlap", "tensorflowjs"))
        self._check_quantising()
        if self.intermediates and (self.layout, self.engine, self.model_only) != ("graph", "tensorlap", False):
            raise ConversionError(
                "--intermediates needs a whole bundle of tensorlap's own graph model. "
                "Leave it out, and the cpu backend's values will stand in."
            )
        if not isinstance(self.shard_bytes, int) or self.shard_bytes < 1:
            raise ConversionError(f"The shard size is {self.shard_bytes!r}. Give a number of bytes above 0.")
        if OWN_METADATA in self.metadata:
            raise ConversionError(f"The metadata key {OWN_METADATA} is taken. Choose another.")
        try:
            json.dumps(dict(self.metadata), allow_nan=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise ConversionError(
                f"The metadata cannot be written as JSON: {summary_of(error)}. Change that."
            ) from error

    @property
    def quantises(self) -> bool:
        return bool(self.quantize) or self.max_error is not None or self.max_accuracy_loss is not None

    @property
    def whole_encoding(self) -> Encoding | None:
        """The one that is asked for all weights, if no patterns are given."""
        return None if any(self.quantize.values()) else next(iter(self.quantize), None)

    @property
    def asks_for_integers(self) -> bool:
        return any(encoding in INTEGER_ENCODINGS for encoding in self.quantize)

    @property
    def allows_integers(self) -> bool:
        """Only our runtime reads those."""
        is_own_graph = (self.layout, self.engine) == ("graph", "tensorlap")
        return is_own_graph and not self.for_tfjs and (self.asks_for_integers or not self.quantize)

    def _check_quantising(self) -> None:
        for encoding, patterns in self.quantize.items():
            check_choice("quantize", encoding, get_args(Encoding))
            if isinstance(patterns, str):
                raise ConversionError(f"The patterns for {encoding} are {patterns!r}. Give a list of them.")
        if len(bare := [encoding for encoding, patterns in self.quantize.items() if not patterns]) > 1:
            raise ConversionError(f"{' and '.join(bare)} each ask for all weights. Give all but one some patterns.")
        if self.asks_for_integers and not self.allows_integers:
            raise ConversionError(
                "Only tensorlap's runtime reads int8 and int4, and --layout layers and --engine tensorflowjs are "
                "for TF.js. Leave those out, or use --quantize float16 or uint8."
            )
        if (loss := self.max_accuracy_loss) is not None:
            if not isinstance(loss, int | float) or not 0 <= loss < 1:
                raise ConversionError(f"--max-accuracy-loss is {loss!r}. Give a share below 1, such as 0.01 for 1%.")
            if any(self.quantize.values()) or self.max_error is not None or self.engine != "tensorlap":
                raise ConversionError(
                    "--max-accuracy-loss chooses the encodings itself. Leave out patterns, --max-error and --engine."
                )
        if self.max_error is None:
            return
        if not isinstance(self.max_error, int | float) or not 0 < self.max_error < 1:
            raise ConversionError(f"--max-error is {self.max_error!r}. Give a share between 0 and 1, such as 0.02.")
        if any(self.quantize.values()):
            raise ConversionError("--max-error chooses the encodings itself. Leave out either it or the patterns.")
        if self.engine != "tensorlap":
            raise ConversionError("--max-error needs tensorlap's own engine. Leave out --engine, or use --quantize.")


@dataclass(frozen=True)
class ConvertOptions:
    out: Path
    name: str | None = None
    load: LoadOptions = field(default_factory=LoadOptions)
    samples: SampleOptions = field(default_factory=SampleOptions)
    write: WriteOptions = field(default_factory=WriteOptions)
    device: Literal["auto", "cpu"] = "auto"
    description: str | None = None

    def __post_init__(self) -> None:
        check_choice("device", self.device, ("auto", "cpu"))
        if self.name is not None:
            check_name(self.name)
        object.__setattr__(self, "load", replace(self.load, examples=self.samples.given, task=self.samples.task))


class NamedSamples(list[tuple[str, object]]):
    """As --sample gives them, where one input may have several."""


def named_samples(samples: object) -> list[tuple[str, object]]:
    if isinstance(samples, NamedSamples | Mapping):
        return list(samples.items() if isinstance(samples, Mapping) else samples)
    return [] if samples is None else [("", samples)]


def require_official_package() -> None:
    if importlib.util.find_spec("tensorflowjs") is None:
        raise ConversionError(
            "--engine tensorflowjs needs that package, which holds TensorFlow at 2.19. In a new virtual environment "
            "of Python 3.11 or 3.12, install tensorlap with its extra: pip install '.[tensorflowjs]' in a clone."
        )


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise ConversionError(f"{name} is {value!r}. Give {' or '.join(map(repr, filter(None, choices)))}.")
