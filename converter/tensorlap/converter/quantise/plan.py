"""Quantise a model's weights as the user asked, and report the price."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from tensorlap.bundle.manifest import Encoding, Quantisation
from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array, Case, Predictor, stored_bytes, stored_type
from tensorlap.converter.options import WriteOptions
from tensorlap.converter.quantise.encodings import Packed, decode, encode
from tensorlap.converter.quantise.error_meter import ErrorMeter, Substitute
from tensorlap.converter.quantise.search import search
from tensorlap.converter.verify.accuracy import Examiner
from tensorlap.converter.verify.reference import MODEL_REFUSALS, Answers

NOISE = (
    "The price of quantising was measured on generated noise, which proves little about real inputs. "
    "Give some with --sample."
)
LARGE_ERROR = 0.1
ERROR_LADDER = (10.0, 0.2, 0.05, 0.01, 0.001)
ROUNDING = 1e-12


@dataclass(frozen=True)
class Quantised:
    cases: list[Case]
    packed: dict[str, Packed] = field(default_factory=dict)
    report: Quantisation | None = None
    warnings: list[str] = field(default_factory=list)

    def running(self, substitute: Substitute) -> AbstractContextManager[Predictor]:
        return substitute({name: decode(each) for name, each in self.packed.items()})


def quantise(
    weights: Mapping[str, Array],
    exact: Collection[str],
    substitute: Substitute,
    answers: Answers,
    options: WriteOptions,
    announce: Announce,
    examiner: Examiner | None = None,
) -> Quantised:
    """The weights named in `exact` are left as they are."""
    if not options.quantises:
        return Quantised(answers.cases)
    announce("Quantising")
    floats = {name: array for name, array in weights.items() if stored_type(array) == "float32" and array.size}
    free = {name: array for name, array in floats.items() if name not in exact}
    meter = ErrorMeter(substitute, answers)
    warnings = [] if answers.cases[0].name else [NOISE]
    if examiner and options.max_accuracy_loss is not None:
        packed = _within_accuracy(free, meter, substitute, examiner, options.max_accuracy_loss, announce)
        notes = [] if packed else ["Every quantising that was tried lost more accuracy than is allowed."]
    elif options.max_error is None:
        asked = _by_patterns(list(floats), options.quantize, warnings)
        packed = {name: each for name in free if name in asked and (each := encode(free[name], asked[name]))}
        spared = [name for name in asked if name not in packed]
        notes = [f"Left as float32, which they need: {first_few(spared)}."] if spared else []
    else:
        packed = search(free, meter, options.max_error, announce)
        notes = [_against_float16(free, packed, meter, options.max_error)]
    try:
        outputs = meter.outputs(packed)
    except MODEL_REFUSALS as error:
        raise ConversionError(
            f"Once quantised, the model does not run: {summary_of(error)}. Try --max-error."
        ) from error
    counts = Counter(packed[name].quantization["dtype"] if name in packed else "float32" for name in floats)
    report = Quantisation(
        original_bytes=stored_bytes(weights.values()),
        tensors=dict(counts.most_common()),
        error=(error_found := meter.error_of(outputs)),
        top1_agreement=meter.top1_agreement(outputs),
        max_error=options.max_error,
        notes=notes,
    )
    if error_found > LARGE_ERROR and options.quantize:
        warnings.append("Quantising changes the answers a lot. --max-error 0.02 would quantise only what can bear it.")
    cases = [replace(case, quantised=found) for case, found in zip(answers.cases, outputs, strict=True)]
    return Quantised(cases if packed else answers.cases, packed, report, warnings)


def _within_accuracy(
    weights: Mapping[str, Array],
    meter: ErrorMeter,
    substitute: Substitute,
    examiner: Examiner,
    limit: float,
    announce: Announce,
) -> dict[str, Packed]:
    """Only a few candidates meet the samples' truth, so that the choice does not fit their noise."""
    tried = []
    for max_error in ERROR_LADDER:
        packed = search(weights, meter, max_error, announce)
        if packed and (encodings := {name: each.quantization["dtype"] for name, each in packed.items()}) not in tried:
            tried.append(encodings)
            with Quantised([], packed).running(substitute) as run:
                if examiner.loss(run, f"Scoring quantising number {len(tried)}") <= limit + ROUNDING:
                    return packed
    return {}


def _by_patterns(
    names: list[str], patterns: Mapping[Encoding, Sequence[str]], warnings: list[str]
) -> dict[str, Encoding]:
    chosen: dict[str, Encoding] = {}
    for encoding, pattern in ((each, text) for each, texts in patterns.items() for text in texts):
        # The official converter's names start with scopes that ours lack, so */dense/* must find dense/kernel.
        matches = [name for name in names if fnmatchcase(name, pattern) or fnmatchcase(f"/{name}", pattern)]
        if not matches:
            warnings.append(f"The pattern {pattern} matches no weight. Their names are like {first_few(names)}.")
        for name in matches:
            if chosen.setdefault(name, encoding) != encoding:
                raise ConversionError(f"{name} matches patterns of both {chosen[name]} and {encoding}. Narrow one.")
    rest = next((encoding for encoding in patterns if not patterns[encoding]), None)
    return {name: found for name in names if (found := chosen.get(name, rest))}


def _against_float16(
    weights: Mapping[str, Array], packed: Mapping[str, Packed], meter: ErrorMeter, limit: float
) -> str:
    def size(encoded: Mapping[str, Packed]) -> int:
        return sum(encoded[name].data.nbytes if name in encoded else 4 * x.size for name, x in weights.items())

    halves = {name: each for name, array in weights.items() if (each := encode(array, "float16"))}
    error = meter.error(halves)
    if size(packed) < size(halves):
        return f"That is {1 - size(packed) / size(halves):.1%} smaller than float16, whose error is {error:.2g}."
    if error > limit:
        return f"That is no smaller than float16, because float16's own error is {error:.2g}."
    if len(packed) < len(halves) or not halves:
        return (
            "That is no smaller than float16, because its large weights cannot take 8 bits within the error, "
            "and describing its small ones in model.json would cost more than it saves."
        )
    return f"That is no smaller than float16, because no weight could take 8 bits and keep the error within {limit:g}."
