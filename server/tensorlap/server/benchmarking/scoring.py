"""Score runs on samples, and tell how often two agree. The browser's end is web/src/measure/realm/scoring.ts.

A realm sends its answers to the last samples, and gets the next ones, until there are none left.
"""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal
from uuid import UUID

import numpy as np
from flask import Flask, Response

from tensorlap.bundle.manifest import BrowserType
from tensorlap.common.errors import UserError
from tensorlap.common.progress import Announce
from tensorlap.common.record import Record
from tensorlap.converter.arrays import NUMPY_TYPES, Array, Feed, encoded, stored_type
from tensorlap.converter.samples.tally import Tally, progress_bar
from tensorlap.converter.samples.truths import Rule, Unfitting, rule_for
from tensorlap.server.analysis.agreement import Agreement
from tensorlap.server.benchmarking.supplies import Supply
from tensorlap.server.http.routing import JSON, read_body
from tensorlap.server.records.runs import BrowserScore

MOST_AT_ONCE, MOST_VALUES_AT_ONCE = 32, 2**20
KEPT_VALUES = 1024  # of each answer, to compare with another run's
NEAR = 0.05  # of the largest value

Kind = Literal["highest", "threshold", "number", "values"]
WAYS: dict[Kind, str] = {
    "highest": "give the same top class",
    "threshold": "give the same class",
    "number": "give the same answer",
    "values": f"are within {NEAR:.0%} of the largest value",
}


class SentTensor(Record):
    name: str
    dtype: BrowserType
    shape: list[int]
    data: str | list[str]  # base64, or the strings


class Answers(Record):
    run: UUID
    model: str
    answers: list[list[SentTensor]] | None  # null starts the run afresh


class Questions(Record):
    samples: list[list[SentTensor]]
    score: BrowserScore | None = None


@dataclass
class _Sitting:
    """One run's way through its samples."""

    supply: Supply
    state: Feed
    output: str = ""
    kind: Kind = "values"
    axis: int = -1
    tally: Tally | None = None
    kept: list[Array] = field(default_factory=list)


class Scoring:
    def __init__(self, supplies: Mapping[str, Supply], insists: bool, announce: Announce) -> None:
        """`supplies` are by model. Unless it `insists`, a truth that does not fit is only warned of."""
        self._supplies, self._insists, self._announce = supplies, insists, announce
        self._sittings: dict[UUID, _Sitting] = {}
        self._advance: Callable[[int], None] = lambda done: None
        self.failure: UserError | None = None
        self._warnings = [each for supply in supplies.values() for each in supply.warnings]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(self._warnings))

    def add_route(self, app: Flask) -> None:
        app.add_url_rule("/driver/scoring", view_func=self._exchange, methods=["POST"])

    def agreement(self, base: UUID, new: UUID, subject: str) -> Agreement | None:
        """None unless both runs have answered every sample."""
        old, own = (self._sittings.get(run) for run in (base, new))
        if not old or not own or not len(old.kept) == len(own.kept) == own.supply.count:
            return None
        if old.kind != own.kind and {old.kind, own.kind} != {"highest", "number"}:
            return Agreement(new, subject, 0, len(own.kept), "give the same kind of answer")
        pairs = zip(_decisions(old), _decisions(own), strict=True)
        scale = max(float(np.abs(each).max(initial=0)) for each in old.kept) if own.kind == "values" else 0
        shares = [_share_alike(a, b, scale) if a.shape == b.shape else 0 for a, b in pairs]
        return Agreement(new, subject, float(np.mean(shares)), len(shares), WAYS[own.kind])

    def _exchange(self) -> Response:
        message, questions = read_body(Answers), Questions(samples=[])
        try:
            questions = questions if self.failure else self._next(message)
        except UserError as error:
            self.failure = error
        return Response(questions.model_dump_json(), mimetype=JSON)

    def _next(self, message: Answers) -> Questions:
        supply = self._supplies[message.model]
        if message.answers is None:
            self._sittings[message.run] = _Sitting(supply, {each.input: each.initial for each in supply.state})
            self._advance = progress_bar("Running", supply.count, self._announce)
        sitting = self._sittings[message.run]
        for answer in message.answers or ():
            self._take(sitting, {tensor.name: _received(tensor) for tensor in answer})
        self._advance(len(sitting.kept))
        samples, size = [], 0
        for index in range(len(sitting.kept), supply.count)[: 1 if supply.state else MOST_AT_ONCE]:
            feed = {**supply.feed(index), **sitting.state}
            samples.append([_sent(name, x) for name, x in feed.items()])
            if (size := size + sum(x.size for x in feed.values())) > MOST_VALUES_AT_ONCE:
                break
        if samples or not (tally := sitting.tally):
            return Questions(samples=samples)
        self._warnings += tally.doubts(supply.image)
        score = BrowserScore(output=sitting.output, metric=tally.metric, samples=supply.count, value=tally.value)
        return Questions(samples=[], score=score)

    def _take(self, sitting: _Sitting, outputs: dict[str, Array]) -> None:
        sitting.state = {each.input: outputs.pop(each.output) for each in sitting.supply.state}
        if not sitting.kept:
            rule = self._rule(sitting.supply, outputs)
            sitting.output, sitting.kind, sitting.axis = rule.output, rule.kind, rule.axis
            sitting.tally = Tally(rule) if rule.truths else None
        if sitting.tally:
            sitting.tally.add(len(sitting.kept), outputs)
        y = outputs[sitting.output]
        flat = (y.argmax(sitting.axis) if sitting.kind == "highest" else y).ravel()
        sitting.kept.append(flat[:: -(-flat.size // KEPT_VALUES) or 1].copy())

    def _rule(self, supply: Supply, outputs: Mapping[str, Array]) -> Rule:
        outputs = {supply.output: outputs[supply.output]} if supply.output else outputs
        try:
            if supply.truths:
                return rule_for(supply.truths, outputs, supply.labels)
        except Unfitting as error:
            if self._insists:
                raise
            self._warnings.append(f"The samples were not scored. {error}")
        return _guessed(outputs, supply.labels or ())


def _guessed(outputs: Mapping[str, Array], labels: Sequence[str]) -> Rule:
    """With no truth: the output that the labels fit or else the first. It is of classes only if it shows that."""
    name, y = min(outputs.items(), key=lambda item: item[1].shape[-1:] != (len(labels),))
    if y.dtype.kind != "f":
        return Rule(name, "number", ())
    if y.ndim > 1 and y.shape[-1] > 1 and (y.shape[-1] == len(labels) or _are_probabilities(y)):
        return Rule(name, "highest", ())
    return Rule(name, "threshold" if len(labels) == 2 else "values", ())


def _are_probabilities(y: Array) -> bool:
    return bool((y >= 0).all() and np.allclose(y.sum(-1), 1, atol=0.01))


def _decisions(sitting: _Sitting) -> list[Array]:
    if sitting.kind != "threshold":
        return sitting.kept
    are_shares = all(((each >= 0) & (each <= 1)).all() for each in sitting.kept)
    return [each > (0.5 if are_shares else 0) for each in sitting.kept]


def _share_alike(a: Array, b: Array, scale: float) -> float:
    if a.dtype.kind == "f":
        return float((np.abs(a - b) <= NEAR * scale).all())
    return float(np.mean(a == b)) if a.size else 1.0


def _sent(name: str, x: Array) -> SentTensor:
    if x.dtype.hasobject:
        texts = [text.decode(errors="replace") for text in x.flat]
        return SentTensor(name=name, dtype="string", shape=list(x.shape), data=texts)
    data = base64.b64encode(encoded(x, f"A sample of {name}").tobytes()).decode()
    return SentTensor(name=name, dtype=stored_type(x), shape=list(x.shape), data=data)


def _received(tensor: SentTensor) -> Array:
    if isinstance(tensor.data, list):
        return np.array([text.encode() for text in tensor.data], object).reshape(tensor.shape)
    return np.frombuffer(base64.b64decode(tensor.data), NUMPY_TYPES[tensor.dtype]).reshape(tensor.shape)
