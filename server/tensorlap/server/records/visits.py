"""What a shipped package reports of one load in a visitor's browser. A stored format; web/loader/visit.ts writes it.

Every field is a number or one of a few words, so a report has no room for an input or for who the visitor is.
"""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints

from tensorlap.common.record import Record
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.fields import BundleId, Line, Milliseconds, Moment
from tensorlap.server.records.runtimes import Runtime

MOST_ORIGINS = 20

Browser = Literal["Chrome", "Edge", "Firefox", "Safari", "other"]
System = Literal["Android", "ChromeOS", "iOS", "Linux", "macOS", "Windows", "other"]
Form = Literal["computer", "phone", "tablet"]
Code = Literal["device", "download", "lost", "memory", "model", "other", "shader", "unavailable", "unsupported"]
Key = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
Origin = Annotated[str, StringConstraints(max_length=200, pattern=r"^https?://[a-z0-9_.-]+(:[0-9]{1,5})?$")]
Origins = Annotated[list[Origin], Field(min_length=1, max_length=MOST_ORIGINS)]


class Fallback(Record):
    source: Backend | Literal["worker"]
    target: Backend | Literal["page"]
    code: Code


class Visit(Record):
    model_config = ConfigDict(extra="forbid")

    id: Key = Field(description="Random, and made anew for each load.")
    revision: int = Field(ge=0, le=10_000, description="A later report of a load replaces an earlier one.")
    bundle: BundleId
    browser: Browser
    os: System
    form: Form
    runtime: Runtime | None = None
    backend: Backend | None = Field(None, description="The one that it ended on. Null if it did not load.")
    load_ms: Milliseconds | None = None
    first_ms: Milliseconds | None = Field(None, description="The load and the first call together.")
    steady_ms: Milliseconds | None = Field(None, description="The median of up to 30 later calls.")
    fallbacks: Annotated[list[Fallback], Field(max_length=8)]
    errors: Annotated[list[Code], Field(max_length=9, description="Those that reached the app.")]


class ReceivedVisit(Visit):
    received_at: Moment = Field(description="The start of that hour.")


class ReportKey(Record):
    """It is in a package for anyone to read, and can only add visits."""

    key: Key
    model: Line = Field(description="The name of the model whose versions it reports on.")
    origins: Origins
