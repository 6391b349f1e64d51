"""A model's task: which outputs hold its answer, and how they are read. Part of the manifest, a stored format.

Each task is carried out twice: by converter/tasks/ in Python, and by web/loader/tasks/ in the browser.
"""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from tensorlap.bundle.decoding import CtcLayout, Decoding, WhisperLayout
from tensorlap.bundle.names import Activation
from tensorlap.common.record import Record

# What an output's coordinates span. A processor's model speaks of the whole picture, however that was cropped or
# padded. Any other model speaks of its input, padding and all.
Extent = Literal["picture", "input"]


class Classification(Record):
    """`classification` is for a model that takes anything but one picture or one text."""

    name: Literal["classification", "image-classification", "text-classification"]
    output: str = Field(description="The one that the labels belong to.")
    activation: Activation = Field(description="What is still to be applied to that output.")


class ZeroShotClassification(Record):
    name: Literal["zero-shot-classification"] = "zero-shot-classification"
    output: str
    activation: Activation
    entailment: NonNegativeInt = Field(description="The class that says that a text implies a hypothesis.")


class ColumnRules(Record):
    """What a column may hold."""

    categories: list[str] | list[float] = Field(description="Empty unless it has any.")
    takes_others: bool = Field(description="Whether a value may be none of those.")
    may_be_missing: bool = Field(description="The model is then given NaN, or an empty text.")


class Tabular(Record):
    name: Literal["tabular"] = "tabular"
    output: str
    activation: Activation | None = Field(description="Null if the output is values, and not classes.")
    cells: dict[str, ColumnRules] = Field({}, description="By title, if the model says.")


class FeatureExtraction(Record):
    name: Literal["feature-extraction"] = "feature-extraction"
    output: str
    prompt: str = Field("", description="What goes before every text.")


class TokenClassification(Record):
    name: Literal["token-classification"] = "token-classification"
    output: str
    activation: Activation


class QuestionAnswering(Record):
    name: Literal["question-answering"] = "question-answering"
    start: str = Field(description="The output that scores each token as the answer's first.")
    end: str


class FillMask(Record):
    name: Literal["fill-mask"] = "fill-mask"
    output: str
    mask_token: str
    mask_id: NonNegativeInt


class QueryDetection(Record):
    """DETR and its kin: for each query, logits and a box, as a centre and a size from 0 to 1."""

    kind: Literal["queries"] = "queries"
    boxes: str = Field(description="Their output.")
    activation: Literal["softmax", "sigmoid"] = Field(description="With a softmax, the last class is no object.")
    most: PositiveInt = Field(description="How many of the best scores are looked at.")


class YoloDetection(Record):
    """One output, with a row of numbers for each candidate. docs/tasks.md lists the kinds of row."""

    kind: Literal["yolo"] = "yolo"
    row: Literal["classes", "objectness", "corners", "indexed"]
    is_transposed: bool = Field(description="Whether the candidates are along the last axis.")
    is_normalised: bool = Field(description="Whether coordinates are from 0 to 1, and not in pixels.")


class ObjectDetection(Record):
    name: Literal["object-detection"] = "object-detection"
    output: str
    layout: QueryDetection | YoloDetection = Field(discriminator="kind")
    extent: Extent


class ImageSegmentation(Record):
    name: Literal["image-segmentation"] = "image-segmentation"
    output: str
    channels_first: bool
    threshold: float | None = Field(description="For one score a pixel: above it is the second class.")
    extent: Extent


class DepthEstimation(Record):
    name: Literal["depth-estimation"] = "depth-estimation"
    output: str
    filter: Literal["bilinear", "bicubic"] = Field(description="What brings the map to the picture's size.")
    extent: Extent


class TextGeneration(Record):
    """`text2text` is for a model whose encoder reads the input."""

    name: Literal["text-generation", "text2text"]
    output: str
    decoding: Decoding
    chats: bool = Field(description="Whether it has a chat template.")


class OfSound(Record):
    sampling_rate: PositiveInt
    shortest: PositiveInt = Field(description="In samples.")
    longest: PositiveInt


class SpeechRecognition(OfSound):
    name: Literal["automatic-speech-recognition"] = "automatic-speech-recognition"
    output: str
    layout: WhisperLayout | CtcLayout = Field(discriminator="kind")
    decoding: Decoding | None


class AudioClassification(OfSound):
    name: Literal["audio-classification"] = "audio-classification"
    output: str
    activation: Activation


Task = Annotated[
    Classification
    | ZeroShotClassification
    | Tabular
    | FeatureExtraction
    | TokenClassification
    | QuestionAnswering
    | FillMask
    | ObjectDetection
    | ImageSegmentation
    | DepthEstimation
    | TextGeneration
    | SpeechRecognition
    | AudioClassification,
    Field(discriminator="name"),
]


def outputs_of(task: Task) -> list[str]:
    if isinstance(task, QuestionAnswering):
        return [task.start, task.end]
    if isinstance(task, ObjectDetection) and isinstance(task.layout, QueryDetection):
        return [task.output, task.layout.boxes]
    return [task.output]


def classes_output(task: Task | None) -> str | None:
    """The output that scores each item's classes, if the task has one."""
    if isinstance(task, Classification | ZeroShotClassification | Tabular | AudioClassification) and task.activation:
        return task.output
    return None


def takes_missing(task: Task | None) -> bool:
    return isinstance(task, Tabular) and any(cell.may_be_missing for cell in task.cells.values())


def decoding_in(task: Task | None) -> Decoding | None:
    """None unless the model writes token by token."""
    return task.decoding if isinstance(task, TextGeneration | SpeechRecognition) else None
