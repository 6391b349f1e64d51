"""A search, as all that it has measured. Part of the database and of the archive, which are stored formats."""

from typing import Annotated, Literal
from uuid import UUID, uuid4

from pydantic import Field

from tensorlap.common.record import Record
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.fields import BundleId
from tensorlap.server.records.runs import Run
from tensorlap.server.records.runtimes import DEFAULT_RUNTIME, RUNTIMES, Runtime

MAX_RUNS = 60

Goal = Literal["first", "steady", "memory"]
Runs = Annotated[list[Run], Field(max_length=MAX_RUNS)]


class Tuning(Record):
    id: UUID = Field(default_factory=uuid4)
    bundle: BundleId
    goal: Goal
    backends: list[Backend] = Field(min_length=1, max_length=4)
    runtimes: list[Runtime] = Field([DEFAULT_RUNTIME], min_length=1, max_length=len(RUNTIMES))
    as_shipped: bool = Field(False, description="In place of `runtimes`, each backend has the one that a package uses.")
    budget_seconds: float = Field(gt=0, le=86_400)
    spent_seconds: float = Field(ge=0, le=10**7)
    tried: Runs = Field(description="One trial each.")
    confirmation: Runs
