"""What is known of a model's outputs, and which of them the labels belong to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from tensorlap.bundle.manifest import Port
from tensorlap.bundle.names import Activation
from tensorlap.bundle.tfjs_model import Json
from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array
from tensorlap.converter.tasks.endings import is_activated

NAMED_AS_CLASSES = re.compile(r"(?i)logit|prob|class|label")
ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Output:
    name: str
    shape: Sequence[int | None] | None
    values: Array | None = None  # for a sample, if Python gave any
    is_activated: bool | None = None  # whether it ends in a softmax or a sigmoid, if its graph or values show that

    @property
    def width(self) -> int | None:
        """How many scores it has for each item."""
        return None if self.shape is None else self.shape[-1] if self.shape[1:] else 1

    @property
    def is_one_row(self) -> bool:
        return self.shape is None or all(size == 1 for size in self.shape[1:-1])

    @property
    def adds_up_to_one(self) -> bool:
        y = self.values
        return y is not None and (self.width or 0) > 1 and bool((y >= 0).all() and np.allclose(y.sum(-1), 1, atol=1e-3))

    @property
    def holds_shares(self) -> bool:
        """The values alone do not tell: a logit of 0.3 is for the second class, and a share of 0.3 for the first."""
        if self.is_activated is not None or self.values is None:
            return bool(self.is_activated)
        return bool(((self.values >= 0) & (self.values <= 1)).all())

    @property
    def activation(self) -> Activation:
        if self.is_activated is None and self.values is None:
            raise ConversionError(
                f"The output {self.name} could hold logits or probabilities, and no Python model shows which. "
                "Convert it with --activation softmax or sigmoid for logits, or else with --activation none."
            )
        return "none" if self.holds_shares else "sigmoid" if self.width == 1 else "softmax"

    def fits(self, labels: Sequence[str]) -> bool:
        """One score stands for two classes."""
        return self.width in (None, len(labels)) or (self.width, len(labels)) == (1, 2)

    def __str__(self) -> str:
        return f"{self.name} [{', '.join('?' if size is None else str(size) for size in self.shape or ())}]"


def float_outputs(answers: Mapping[str, Array]) -> list[Output]:
    return [Output(name, y.shape, y) for name, y in answers.items() if y.dtype.kind == "f"]


def outputs_in(document: Json, ports: Sequence[Port], answers: Iterable[Mapping[str, Array]]) -> list[Output]:
    """Those of floats. `document` is model.json, and `answers` are Python's for any number of inputs.

    Those after the first are read only while it is open whether an output holds shares.
    """
    rest = iter(answers)
    first = next(rest, {})
    endings = {port.name: is_activated(document, port.name) for port in ports if port.dtype == "float32"}
    for each in chain([first], rest):
        unsure = [name for name, ending in endings.items() if ending is None and name in each]
        endings |= {name: False for name in unsure if (np.abs(each[name] - 0.5) > 0.5 + ROUNDING).any()}
        if None not in endings.values():
            break
    shapes = {port.name: port.shape for port in ports} | {name: y.shape for name, y in first.items()}
    return [Output(name, shapes[name], first.get(name), ending) for name, ending in endings.items()]


def labelled_output(outputs: Sequence[Output], labels: Sequence[str]) -> Output | None:
    """Of several that fit, the one that shows by its values or its name that it is of classes."""
    fitting = [each for each in outputs if each.fits(labels)]
    for is_likely in (
        lambda each: each.width == len(labels),
        lambda each: each.adds_up_to_one,
        lambda each: NAMED_AS_CLASSES.search(each.name),
    ):
        fitting = list(filter(is_likely, fitting)) or fitting
    return the_only(fitting, "The labels fit") if fitting else None


def the_only(outputs: Sequence[Output], subject: str) -> Output:
    if outputs[1:]:
        raise ConversionError(
            f"{subject} the outputs {' and '.join(each.name for each in outputs)}. "
            f"Say which is meant, as in --task-output {outputs[0].name}."
        )
    return outputs[0]
