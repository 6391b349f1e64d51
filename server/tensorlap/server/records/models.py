"""A bundle as the server knows it. Part of the results file, which is a stored format."""

import statistics
from typing import Annotated

from pydantic import Field, computed_field

from tensorlap.bundle.manifest import Manifest
from tensorlap.common.record import Record
from tensorlap.server.records.fields import BundleId, Count, Line, Moment

MOBILE_BITS_PER_SECOND, MOBILE_ROUND_TRIP_MS = 10_000_000, 100
ROUND_TRIPS = 2  # model.json, then the shards side by side


class Model(Record):
    id: BundleId
    added_at: Moment
    demo: Annotated[Line | None, Field(description="The built-in model that this is, if any.")] = None
    download_bytes: Count
    gzip_bytes: Count
    manifest: Manifest
    runnable: bool = Field(description="False if only its results were imported, and its files are not here.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def name(self) -> str:
        return self.manifest.name

    @computed_field  # type: ignore[prop-decorator]
    @property
    def native_ms(self) -> float | None:
        """Null for a model that came as TF.js files."""
        return statistics.median(self.manifest.native.samples_ms) if self.manifest.native else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def photos(self) -> str | None:
        """How a photo becomes the input, in words."""
        return str(self.manifest.image) if self.manifest.image else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def making(self) -> str:
        """What sets this conversion apart from others of the same model."""
        manifest = self.manifest
        encodings = sorted(manifest.quantisation.tensors.keys() - {"float32"}) if manifest.quantisation else []
        parts = [manifest.engine or "TF.js files", "layers" if manifest.layout == "layers" else "", "+".join(encodings)]
        return ", ".join(filter(None, parts))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def mobile_ms(self) -> float:
        """An estimate of the compressed download over `mobile_connection`."""
        return ROUND_TRIPS * MOBILE_ROUND_TRIP_MS + self.gzip_bytes * 8000 / MOBILE_BITS_PER_SECOND

    @computed_field  # type: ignore[prop-decorator]
    @property
    def mobile_connection(self) -> str:
        return f"{MOBILE_BITS_PER_SECOND // 10**6} Mbit/s with a {MOBILE_ROUND_TRIP_MS} ms round trip"
