"""An experiment of the lab, as the server knows it. The page holds its code, and its runs are all that is stored."""

import hashlib
from typing import Self

from tensorlap.bundle.reading import ID_LENGTH
from tensorlap.common.record import Record
from tensorlap.server.records.fields import BundleId
from tensorlap.server.records.runs import Run

PREFIX = "lab/"


class LabExperiment(Record):
    id: BundleId  # its runs give this as their `bundle`
    name: str
    tolerance: float = 1e-3

    @classmethod
    def named(cls, experiment: str) -> Self:
        name = PREFIX + experiment
        return cls(id=hashlib.sha256(name.encode()).hexdigest()[:ID_LENGTH], name=name)

    @classmethod
    def of(cls, run: Run) -> Self | None:
        """None for a model's run."""
        experiment = run.lab and cls.named(run.lab.experiment)
        return experiment if experiment and experiment.id == run.bundle else None


def is_listed_experiment(model: object) -> bool:
    """Earlier results files and archives list each experiment among their models. Such an entry says nothing new."""
    if not isinstance(model, dict) or not isinstance(name := model.get("name"), str):
        return False
    return model.get("id") == LabExperiment.named(name.removeprefix(PREFIX)).id
