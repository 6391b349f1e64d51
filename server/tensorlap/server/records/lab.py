"""An experiment of the lab, as the server knows it. The page holds its code."""

import hashlib
from datetime import UTC, datetime
from typing import Self

from tensorlap.bundle.manifest import Manifest, Reference, Sample
from tensorlap.bundle.reading import ID_LENGTH
from tensorlap.common.record import Record
from tensorlap.server.records.fields import BundleId
from tensorlap.server.records.models import Model


class LabExperiment(Record):
    id: BundleId  # its runs give this as their `bundle`
    name: str
    tolerance: float = 1e-3

    @classmethod
    def named(cls, experiment: str) -> Self:
        name = f"lab/{experiment}"
        return cls(id=hashlib.sha256(name.encode()).hexdigest()[:ID_LENGTH], name=name)

    def as_stored(self) -> Model:
        """The database and the results file keep each run under a model, so there it is one with no files.

        `Model.is_experiment` tells it from a real one.
        """
        no_sample = Sample(inputs=[], outputs=[])
        manifest = Manifest(
            format=2,
            name=self.name,
            engine=None,
            inputs=[],
            outputs=[],
            weight_bytes=0,
            reference=Reference(
                samples=[no_sample], tolerance=self.tolerance, proves_nothing=False, against="javascript"
            ),
            native=None,
            backends={},
            warnings=[],
            versions={},
        )
        now = datetime.now(UTC)
        return Model(id=self.id, added_at=now, download_bytes=0, gzip_bytes=0, runnable=False, manifest=manifest)
