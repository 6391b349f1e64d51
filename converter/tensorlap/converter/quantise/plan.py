"""Quantise a model's weights as the user asked, and report the price."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from tensorlap.bundle.manifest import Quantisation
from tensorlap.bundle.names import INTEGER_ENCODINGS, Encoding
from tensorlap.bundle.tasks import Task
from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Case, Predictor, stored_bytes
from tensorlap.converter.options import WriteOptions
from tensorlap.converter.quantise.encodings import Choice
from tensorlap.converter.quantise.error_meter import ErrorMeter
from tensorlap.converter.quantise.integer_offers import IntegerOffers
from tensorlap.converter.quantise.matrices import IntegerMatrix
from tensorlap.converter.quantise.offers import Offers
from tensorlap.converter.quantise.patterns import by_patterns
from tensorlap.converter.quantise.rounding import Noise, Rounded, with_rounding
from tensorlap.converter.quantise.search import Limit, Rung, search
from tensorlap.converter.sources.model import MODEL_REFUSALS
from tensorlap.converter.verify.accuracy import Examiner
from tensorlap.converter.verify.reference import Answers

GENERATED = (
    "The price of quantising was measured on generated inputs, and real ones may differ. Give some with --sample."
)
# Past this damage the answers count as falling apart. For embeddings they are cosines of 0.995 and 0.974.
MOST_DAMAGE, MOST_DAMAGE_IN_4_BITS = 0.1, 0.23
ERROR_LADDER = (10.0, 0.2, 0.05, 0.01, 0.001)
ROUNDING = 1e-12


@dataclass(frozen=True)
class Quantised:
    offers: Offers
    cases: list[Case]
    choice: Choice = field(default_factory=dict)
    noise: Noise | None = None  # if any layer rounds its input
    report: Quantisation | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def has_integers(self) -> bool:
        return any(isinstance(each, IntegerMatrix) for each in self.choice.values())

    def running(self) -> AbstractContextManager[Predictor]:
        return self.offers.running(self.choice)

    def running_unrounded(self) -> AbstractContextManager[Predictor]:
        """With the same weights, and no layer that rounds its input."""
        choice = self.choice.items()
        return self.offers.running(
            {name: replace(each, rounds=False) if isinstance(each, IntegerMatrix) else each for name, each in choice}
        )


class Quantiser:
    def __init__(
        self,
        offers: Offers,
        answers: Answers,
        task: Task | None,
        options: WriteOptions,
        announce: Announce,
        examiner: Examiner | None,
    ) -> None:
        self._offers, self._options, self._announce, self._examiner = offers, options, announce, examiner
        self._sizes = {name: array.size for name, array in offers.floats.items()}
        self._has_integers = isinstance(offers, IntegerOffers)
        self._meter = ErrorMeter(offers.running, answers, task, sum(self._sizes.values()), self._has_integers)
        self._notes: list[str] = []
        self._warnings = [] if answers.cases[0].name else [GENERATED]

    def quantised(self, as_published: Predictor | None) -> Quantised:
        """`as_published` runs a file that rounds its activations, whose answers the loss is then measured from."""
        self._announce("Quantising")
        return self._priced(self._chosen(), as_published)

    def _chosen(self) -> Rounded:
        options = self._options
        if self._examiner and options.max_accuracy_loss is not None:
            return self._within_accuracy(self._examiner, options.max_accuracy_loss)
        if options.max_error is not None:
            found = self._within(Limit(options.max_error, MOST_DAMAGE_IN_4_BITS))
            self._notes.append(self._against_float16(found.choice, options.max_error))
            return found
        if options.whole_encoding:
            return self._as_far_as_it_bears(options.whole_encoding)
        if options.quantize:
            return self._by_patterns()
        self._warnings.clear()  # its weights lose nothing
        return self._rounded(self._offers.on_grids if isinstance(self._offers, IntegerOffers) else {}, Limit())

    def _within(self, limit: Limit) -> Rounded:
        last = self._options.whole_encoding or "int4"
        if last in INTEGER_ENCODINGS and not self._has_integers:
            last = "uint8"
        return self._down(self._offers.ladder(last, is_asked=False), limit)

    def _down(self, ladder: Sequence[Rung], limit: Limit) -> Rounded:
        return self._rounded(search(ladder, self._sizes, self._meter, limit, self._announce), limit)

    def _rounded(self, choice: Choice, limit: Limit) -> Rounded:
        if not isinstance(self._offers, IntegerOffers):
            return Rounded(choice)
        return with_rounding(choice, self._offers, self._meter, limit, self._announce)

    def _as_far_as_it_bears(self, encoding: Encoding) -> Rounded:
        if encoding in INTEGER_ENCODINGS and not self._has_integers:
            self._notes.append(f"No weight is both large enough to gain from {encoding} and able to bear it.")
            encoding = "float16"
        ladder = self._offers.ladder(encoding, is_asked=True)
        found = self._down(ladder, Limit(damage=MOST_DAMAGE_IN_4_BITS if encoding == "int4" else MOST_DAMAGE))
        asked = ladder[-1].offers()
        if not self._has_integers:
            self._note_spared([name for name in self._sizes if name not in asked])
        kinds = {name: each.kind for name, each in found.choice.items()}
        if wider := [name for name, each in asked.items() if kinds.get(name) != each.kind]:
            self._notes.append(
                f"With all its weights in {encoding}, its answers fell apart: their error had "
                f"{self._meter.loss(asked).rms:.0%} of their length. So these keep more bits: {first_few(wider)}."
            )
        return found

    def _by_patterns(self) -> Rounded:
        """The user has chosen for each weight, so none keeps more bits unasked."""
        asked = by_patterns(list(self._sizes), self._options.quantize, self._warnings)
        choice = self._offers.of(asked)
        self._note_spared([name for name in asked if name not in choice])
        if self._meter.loss(choice).damage > MOST_DAMAGE_IN_4_BITS:
            self._warnings.append("Quantising changes the answers a lot. Without patterns, fragile weights are spared.")
        return self._rounded(choice, Limit())

    def _within_accuracy(self, examiner: Examiner, most_lost: float) -> Rounded:
        """Only a few candidates meet the samples' truth, so that the choice does not fit their noise."""
        tried = []
        for max_error in ERROR_LADDER:
            found = self._within(Limit(max_error))
            if found.choice and (kinds := {name: each.kind for name, each in found.choice.items()}) not in tried:
                tried.append(kinds)
                with self._offers.running(found.choice) as run:
                    if examiner.loss(run, f"Scoring quantising number {len(tried)}") <= most_lost + ROUNDING:
                        return found
        self._notes.append("Every quantising that was tried lost more accuracy than is allowed.")
        return Rounded({})

    def _note_spared(self, names: list[str]) -> None:
        self._notes += [f"Left as float32, which they need: {first_few(names)}."] if names else []

    def _against_float16(self, choice: Choice, limit: float) -> str:
        def size(encoded: Choice) -> int:
            return sum(encoded[name].stored_bytes if name in encoded else 4 * x for name, x in self._sizes.items())

        halves = self._offers.all_in("float16")
        error = self._meter.loss(halves).error
        if size(choice) < size(halves):
            return f"That is {1 - size(choice) / size(halves):.1%} smaller than float16, whose error is {error:.2g}."
        if error > limit:
            return f"That is no smaller than float16, because float16's own error is {error:.2g}."
        return f"That is no smaller than float16, because no large weight bears 8 bits within {limit:g}."

    def _published_cases(self, as_published: Predictor) -> list[Case]:
        cases = [replace(case, outputs=as_published(case.inputs)) for case in self._meter.cases]
        own = self._meter.loss_in([case.outputs for case in cases])
        if own.damage > MOST_DAMAGE_IN_4_BITS:
            raise ConversionError(
                f"This file's own rounding of the values between its layers moves its answers by {own.rms:.0%} of "
                "their length, so no browser would give the same ones. Convert the model that it was made from, with "
                "--quantize int8."
            )
        self._notes.append(
            "The file rounds each layer's input as a whole, and our runtime does so more finely. The error is measured "
            f"from the file's answers, which its own rounding moves by {own.error:.2g}."
        )
        return cases

    def _priced(self, found: Rounded, as_published: Predictor | None) -> Quantised:
        choice, meter = found.choice, self._meter
        try:
            outputs = meter.outputs(choice)
        except MODEL_REFUSALS as error:
            raise ConversionError(
                f"Once quantised, the model does not run: {summary_of(error)}. Try --max-error."
            ) from error
        cases = self._published_cases(as_published) if as_published else meter.cases
        loss = meter.loss_in(outputs, [case.outputs for case in cases])
        held = Counter[Encoding]()
        for name, each in choice.items():
            held[each.kind] += self._sizes[name]
        report = Quantisation(
            original_bytes=stored_bytes(self._offers.weights.values()),
            tensors=dict(
                Counter(choice[name].kind if name in choice else "float32" for name in self._sizes).most_common()
            ),
            encoding=max(held, key=held.__getitem__, default=None),
            rounded_inputs=sum(isinstance(each, IntegerMatrix) and each.rounds for each in choice.values()),
            max_error=self._options.max_error,
            notes=self._notes,
            **{name: value for name, value in vars(loss).items() if name != "damage"},
        )
        if choice or as_published:
            cases = [replace(case, quantised=each) for case, each in zip(cases, outputs, strict=True)]
        return Quantised(self._offers, cases, choice, found.noise, report, self._warnings)
