"""The kinds of field that stored records share, each with its limits."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AwareDatetime, Field, StringConstraints

MAX_SAMPLES = 5000
DAY_MS = 86_400_000

Line = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Text = Annotated[str, StringConstraints(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]
BundleId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{20}$")]
Moment = Annotated[AwareDatetime, Field(gt=datetime(1969, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))]
Milliseconds = Annotated[float, Field(ge=0, le=DAY_MS, strict=True)]
Count = Annotated[int, Field(ge=0, le=2**53, strict=True)]
Samples = Annotated[list[Milliseconds], Field(max_length=MAX_SAMPLES)]
SomeSamples = Annotated[Samples, Field(min_length=1)]
