"""What a run may hold besides its trials, to say why it is slow or wrong. Part of the run, which is a stored format."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from tensorlap.bundle.manifest import MAX_PARTS
from tensorlap.common.record import Record
from tensorlap.server.records.fields import Count, Line, Milliseconds, Text

MAX_STEPS, MAX_ROUNDS = 5000, 50

Place = Literal["gpu", "cpu", "none"]
Timer = Literal["gpu", "wait", "cpu"]
Feeding = Literal["single", "queued", "batched"]

Shape = Annotated[list[Count], Field(max_length=32)]
Shapes = Annotated[list[Shape], Field(max_length=8)]
Rounds = Annotated[list[Milliseconds], Field(max_length=MAX_ROUNDS)]
SomeRounds = Annotated[Rounds, Field(min_length=1)]


class KernelStep(Record):
    """All of one inference's calls of a kernel from one node, at one shape. Each time is their sum in one round."""

    node: Text
    layer: Text
    kernel: Line
    calls: Annotated[Count, Field(ge=1)]
    place: Place = Field(description="Where it really ran; none if it only gave its input another name or shape.")
    inputs: Shapes
    outputs: Shapes
    output_bytes: Count
    live_bytes: Count = Field(description="Of all the inference's tensors after it, weights aside.")
    cpu_ms: SomeRounds = Field(description="In JavaScript or WASM, without waiting for readbacks.")
    gpu_ms: Rounds


class Transfer(Record):
    kind: Literal["upload", "readback"]
    node: Text | None = Field(description="Null for the reading of the model's outputs.")
    count: Count
    bytes: Count


class Profile(Record):
    timer: Timer = Field(description="The GPU's own timer, a wait for the GPU after each kernel, or no GPU at all.")
    steps: list[KernelStep] = Field(max_length=MAX_STEPS, description="In the order they ran.")
    omitted: Count = Field(description="How many of the quickest steps did not fit.")
    transfers: list[Transfer] = Field(max_length=MAX_STEPS)


class DivergentNode(Record):
    node: Text
    layer: Text
    op: Line
    inputs: Shapes
    shape: Shape
    error: float | None = Field(ge=0, description="As a share of the largest expected value; null with a `problem`.")
    problem: Line | None


class Divergence(Record):
    against: Literal["python", "cpu"]
    first: DivergentNode | None = Field(description="The first node that differed, if any did.")
    tie: DivergentNode | None = Field(None, description="Otherwise, the first to differ where rounding decides.")
    failure: Text | None = Field(None, description="Why the nodes could not be compared.")


class SweepPoint(Record):
    feeding: Feeding
    size: Annotated[Count, Field(ge=1)]
    samples_ms: SomeRounds = Field(description="For all its items.")
    matches: StrictBool


class Sweep(Record):
    points: list[SweepPoint] = Field(max_length=100)
    unbatched: Text | None = Field(description="Why batches were not tried, or were given up.")


class Stages(Record):
    """A chain's time, taken apart by waiting for the GPU after each stage."""

    parts_ms: list[SomeRounds] = Field(min_length=2, max_length=MAX_PARTS)
    handover_ms: SomeRounds
    handover_bytes: Count
