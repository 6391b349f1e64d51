"""The manifest: what a bundle holds besides its TF.js model. This is a stored format; see docs/bundles.md."""

import math
from collections.abc import Mapping
from typing import Annotated, Final, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, computed_field, model_validator

from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.bundle.names import MAX_NAME_LENGTH, Encoding
from tensorlap.bundle.tasks import Task, outputs_of
from tensorlap.common.record import Record

FORMAT: Final = 4  # that bundles are written in; every earlier one is read too
MAX_PARTS = 8
OWN_RUNTIME = "tensorlap."  # what the verdicts on our runtime's backends start with
OUTDATED = (
    "It was converted before tensorlap followed a Hugging Face model's own processor and pipeline, so its photos, "
    "texts or scores may not be Python's. Convert it again."
)
INTEGERS_NOT_FOR_TFJS = (
    "Only tensorlap's runtime reads int8 and int4 weights. For TF.js, use --quantize float16 or uint8."
)
CACHES_NOT_FOR_TFJS = "Only tensorlap's runtime generates text. For a decoder's logits on TF.js, use --task none."

BrowserType = Literal["float32", "int32", "bool", "string"]
Layout = Literal["graph", "layers"]
Engine = Literal["tensorlap", "tensorflowjs"]
Metric = Literal["accuracy", "mean_error"]
ReferenceSource = Literal["python", "quantised", "cpu"]
ITEM_BYTES: dict[BrowserType, int] = {"float32": 4, "int32": 4, "bool": 1, "string": 0}


class Port(Record):
    """An input or output. A free dimension is None, and so is a shape of unknown rank."""

    name: str
    dtype: BrowserType
    shape: list[NonNegativeInt | None] | None

    def __str__(self) -> str:
        sizes = ["…"] if self.shape is None else ["?" if size is None else str(size) for size in self.shape]
        return f"{self.name} {self.dtype}[{', '.join(sizes)}]"


class StoredTensor(Record):
    """A row-major, little-endian tensor that starts `offset` bytes into the reference file, or else is `strings`."""

    name: str
    dtype: BrowserType
    shape: list[NonNegativeInt]
    offset: NonNegativeInt
    strings: list[str] | None = None

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape) * ITEM_BYTES[self.dtype]


class Sample(Record):
    name: str | None = Field(None, description="Where it came from, unless it was generated.")
    inputs: list[StoredTensor]
    outputs: list[StoredTensor] = Field(description="Python's; none for a model that came as TF.js files.")
    quantised_outputs: list[StoredTensor] = Field([], description="Python's, with the weights as they are stored.")
    texts: dict[str, str] = Field({}, description="The raw strings that the inputs were tokenised from.")

    @property
    def tensors(self) -> list[StoredTensor]:
        return [*self.inputs, *self.outputs, *self.quantised_outputs]


class Reference(Record):
    samples: list[Sample] = Field(min_length=1)
    tolerance: float = Field(gt=0, lt=1)
    rms_tolerance: float | None = Field(
        None, gt=0, description="For the root mean square, if layers round their input."
    )
    proves_nothing: bool
    against: ReferenceSource = Field("python", description="Whose answers a backend must give.")
    cases: NonNegativeInt = Field(0, description="How many raw inputs, with their answers, are in the file of cases.")

    @model_validator(mode="after")
    def _holds_the_answers(self) -> Self:
        for sample in self.samples if self.against in ("python", "quantised") else ():
            if not sample.outputs or (self.against == "quantised" and not sample.quantised_outputs):
                raise ValueError("a sample lacks its outputs")
        return self


class TextPreprocessing(Record):
    """A text that is tokenised before the model. The vocabulary and the settings are in model.json."""

    kind: Literal["keras", "hugging_face"]
    input: str = Field(description="The text's name, which is not among the model's inputs.")
    ports: list[str] = Field(description="The inputs that are made from it.")


class Score(Record):
    """On all the samples whose truth was known."""

    output: str
    metric: Metric
    samples: PositiveInt
    original: float = Field(ge=0)
    converted: float | None = Field(ge=0, description="With any quantising. Null if only a browser can run it.")


class Quantisation(Record):
    """What quantising saved, and what it cost on the samples."""

    original_bytes: NonNegativeInt
    tensors: dict[str, NonNegativeInt] = Field(description="How many float tensors have each encoding.")
    error: float | None = Field(ge=0, description="As a share of an output's largest value.")
    rms: float | None = Field(None, ge=0, description="The length of the error, over that of the output.")
    top1_agreement: float | None = Field(ge=0, le=1)
    cosine: float | None = Field(None, description="The least between an embedding and the original's.")
    boxes_matched: float | None = Field(None, ge=0, le=1, description="The share that both models find.")
    divergence: float | None = Field(None, ge=0, description="Of the next token's distribution: the mean KL, in nats.")
    encoding: Encoding | None = Field(None, description="The one that holds the most weights.")
    rounded_inputs: NonNegativeInt = Field(0, description="How many weights have layers that round their input too.")
    max_error: float | None
    notes: list[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kept(self) -> str | None:
        """What is left of a task's answers, in words."""
        if self.cosine is not None:
            return f"a cosine of at least {math.floor(self.cosine * 1e4) / 1e4:g} with the original"
        if self.boxes_matched is not None:
            return f"{math.floor(self.boxes_matched * 100)}% of the boxes matched"
        if self.top1_agreement is None:
            return None
        agreement = f"{math.floor(self.top1_agreement * 100)}% top-1 agreement"
        return agreement if self.divergence is None else f"a KL divergence of {self.divergence:.2g} and {agreement}"


class NativeTime(Record):
    framework: str = Field("TensorFlow", description="What ran the original model.")
    device: Literal["cpu", "cuda"]
    device_name: str
    samples_ms: list[Annotated[float, Field(gt=0)]] = Field(min_length=1)


class BackendSupport(Record):
    """What the converter expects of a backend. `doubtful` means wrong or failing on some devices or inputs."""

    verdict: Literal["ok", "doubtful", "fails"]
    reasons: list[str]


class Part(Record):
    """A bundle inside a split model's. Each input has the name of one of the model's, or of an earlier output."""

    folder: str = Field(pattern=r"^part-[1-9]$")
    inputs: list[Port]
    outputs: list[Port]


class Intermediates(Record):
    """For the first samples, the outputs of every node, each named NODE:INDEX."""

    format: Literal[1]
    samples: list[list[StoredTensor]]


class Manifest(Record):
    format: Literal[1, 2, 3, 4]
    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    description: str | None = None
    layout: Layout = "graph"
    engine: Engine | None = Field("tensorlap", description="Null for a model that came as TF.js files.")
    task: Task | None = None
    labels: list[str] | None = None
    image: ImagePreprocessing | None = None
    columns: dict[str, list[str]] = Field({}, description="By input, the titles along its last axis.")
    text: list[TextPreprocessing] = Field([], description="The texts that the loader tokenises.")
    inputs: list[Port]
    outputs: list[Port]
    weight_bytes: NonNegativeInt
    original_id: str | None = Field(None, description="The same for all encodings of one model.")
    reference: Reference
    public_reference: Reference | None = Field(
        None,
        description="On generated inputs, to ship in place of the user's own, if TF.js cannot stand in for Python.",
    )
    quantisation: Quantisation | None = None
    score: Score | None = None
    native: NativeTime | None
    backends: dict[str, BackendSupport] = Field(description="TF.js's as in `wasm`, and ours as in `tensorlap.wasm`.")
    warnings: list[str]
    versions: dict[str, str]
    layers: list[str] | None = Field(None, description="The user's layers or scopes, which start the nodes' names.")
    parts: list[Part] = Field([], max_length=MAX_PARTS, description="The same model as a chain, if it was split.")

    @model_validator(mode="after")
    def _has_its_tasks_outputs(self) -> Self:
        if self.task and not set(outputs_of(self.task)) <= {port.name for port in self.outputs}:
            raise ValueError("the task names an output that the model lacks")
        return self

    @model_validator(mode="after")
    def _warns_if_outdated(self) -> Self:
        if self.is_outdated and OUTDATED not in self.warnings:
            self.warnings.append(OUTDATED)
        return self

    @property
    def samples(self) -> list[Sample]:
        """All that are in the file of the reference."""
        return [*self.reference.samples, *(self.public_reference.samples if self.public_reference else ())]

    @property
    def is_own_graph(self) -> bool:
        """Our runtime runs every graph that our converter writes, and may decline any other model."""
        return (self.layout, self.engine) == ("graph", "tensorlap")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def is_for_own_runtime_alone(self) -> bool:
        """Then its model.json holds no graph for TF.js."""
        return tfjs_refusal(self.backends) is not None

    @property
    def is_outdated(self) -> bool:
        return self.format < 3 and "transformers" in self.versions and bool(self.image or self.text or self.labels)


def as_shipped(verdicts: dict[str, BackendSupport]) -> dict[str, BackendSupport]:
    """For each backend, the verdict on the runtime that a package uses there."""
    return {name: verdicts.get(OWN_RUNTIME + name, each) for name, each in on_tfjs(verdicts).items()}


def tfjs_refusal(verdicts: Mapping[str, BackendSupport]) -> str | None:
    """Why a bundle has no graph for TF.js, if it has none."""
    reasons = (reason for each in verdicts.values() for reason in each.reasons)
    return next((reason for reason in reasons if reason in (INTEGERS_NOT_FOR_TFJS, CACHES_NOT_FOR_TFJS)), None)


def on_tfjs(verdicts: dict[str, BackendSupport]) -> dict[str, BackendSupport]:
    return {name: each for name, each in verdicts.items() if not name.startswith(OWN_RUNTIME)}
