"""The manifest: what a bundle holds besides its TF.js model. This is a stored format; see docs/bundles.md."""

import math
import unicodedata
from typing import Annotated, Final, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from tensorlap.converter.errors import ConversionError

FORMAT: Final = 1
MAX_NAME_LENGTH = 120

BrowserType = Literal["float32", "int32", "bool", "string"]
ITEM_BYTES: dict[BrowserType, int] = {"float32": 4, "int32": 4, "bool": 1, "string": 0}


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, json_schema_serialization_defaults_required=True)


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
    inputs: list[StoredTensor]
    outputs: list[StoredTensor] = Field(min_length=1)


class Reference(Record):
    samples: list[Sample] = Field(min_length=1)
    tolerance: float = Field(gt=0, lt=1)
    proves_nothing: bool


class NativeTime(Record):
    device: Literal["cpu", "cuda"]
    device_name: str
    samples_ms: list[Annotated[float, Field(gt=0)]] = Field(min_length=1)


class BackendVerdict(Record):
    """What the converter expects of a backend. `doubtful` means wrong or failing on some devices or inputs."""

    verdict: Literal["ok", "doubtful", "fails"]
    reasons: list[str]


class Manifest(Record):
    format: Literal[1]
    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    description: str | None = None
    labels: list[str] | None = None
    inputs: list[Port]
    outputs: list[Port]
    weight_bytes: NonNegativeInt
    reference: Reference
    native: NativeTime
    backends: dict[str, BackendVerdict]
    warnings: list[str]
    versions: dict[str, str]


def check_name(name: str) -> None:
    if name != usable_name(name):
        raise ConversionError(
            f"The name {name[:40]!r} cannot be used. Give 1 to {MAX_NAME_LENGTH} printable characters."
        )


def usable_name(text: str) -> str:
    printable = "".join(c for c in text if unicodedata.category(c) not in ("Cc", "Cs"))
    return printable[:MAX_NAME_LENGTH] if printable.strip() else "model"
