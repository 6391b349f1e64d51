"""Every run is of a model, so each of the lab's experiments has one: a name with no files. The page holds the code."""

import hashlib
from datetime import UTC, datetime

from tensorlap.bundle.manifest import Manifest, Reference, Sample
from tensorlap.bundle.reading import ID_LENGTH
from tensorlap.server.records.models import Model

TOLERANCE = 1e-3


def lab_model(experiment: str) -> Model:
    name = f"lab/{experiment}"
    reference = Reference(
        samples=[Sample(inputs=[], outputs=[])], tolerance=TOLERANCE, proves_nothing=False, against="javascript"
    )
    return Model(
        id=hashlib.sha256(name.encode()).hexdigest()[:ID_LENGTH],
        added_at=datetime.now(UTC),
        download_bytes=0,
        gzip_bytes=0,
        runnable=False,
        manifest=Manifest(
            format=2,
            name=name,
            layout="layers",  # that script of TF.js's brings the gradients
            engine=None,
            inputs=[],
            outputs=[],
            weight_bytes=0,
            reference=reference,
            native=None,
            backends={},
            warnings=[],
            versions={},
        ),
    )
