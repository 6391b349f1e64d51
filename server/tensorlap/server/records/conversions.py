"""A conversion as the API shows it. Part of the database and of the archive, which are stored formats."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from tensorlap.bundle.names import MAX_NAME_LENGTH, Activation, Encoding, TaskName, check_name
from tensorlap.common.record import Record
from tensorlap.converter.commands.options import load_options
from tensorlap.converter.options import WriteOptions
from tensorlap.server.records.fields import BundleId, Count, Line, Moment

DemoName = Literal["shapes", "mobilenet_v2", "transformer"]
State = Literal["queued", "running", "done", "failed", "cancelled"]
UNFINISHED: tuple[State, ...] = ("queued", "running")


class ConversionRequest(Record):
    filename: Line = Field("model", description="The file's own name, for messages and for the model's name.")
    name: Annotated[Line, Field(max_length=MAX_NAME_LENGTH)] | None = None
    signature: Line | None = None
    shape: list[Line] = Field([], max_length=50, description="For each input, as in image=1,224,224,3.")
    quantize: Encoding | None = None
    max_error: Annotated[float, Field(gt=0, lt=1)] | None = None
    intermediates: bool = False
    image_range: Line | None = Field(None, description="What a photo's values become, as in 0,1 or torch.")
    task: TaskName | None = None
    task_output: Line | None = Field(None, description="The output that holds the answer, if several could.")
    activation: Activation | None = None

    def options(self) -> dict[str, Any]:
        """For `convert`. Raises what it would raise about them."""
        shapes = load_options(None, None, None, self.shape, None, False).shapes
        WriteOptions(quantize={self.quantize: ()} if self.quantize else {}, max_error=self.max_error)
        if self.name is not None:
            check_name(self.name)
        return self.model_dump(exclude={"filename", "shape"}) | {"shapes": shapes}


class Conversion(Record):
    id: UUID
    created_at: Moment
    state: State
    demo: DemoName | None = Field(None, description="Set for a built-in model, which has no upload.")
    request: ConversionRequest
    attempts: Count = 0
    message: str | None = Field(None, description="The step under way, or the converter's explanation of a failure.")
    bundle: BundleId | None = Field(None, description="Once it is done, the model's id.")
