"""The original model's answers, and how to tell whether others are the same."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array, Case, Feed
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.samples.generated import Guess, Sampler
from tensorlap.converter.sources.model import QUANTISED_TOLERANCE, LoadedModel

SAMPLE_COUNT, SAMPLE_COUNT_TO_QUANTISE = 3, 8
SMALL_SAMPLE_VALUES = 2**14
STEADY_TRIES = 4
TOLERANCE = 1e-3
NUDGE = 4e-6  # about what rounding adds up to in a deep model
# Python's own answer is then rounded to about three digits, or two.
LOW_PRECISION_TOLERANCES = {tf.float16: 1e-2, tf.bfloat16: 5e-2}
GUESSES = [
    *(
        Guess(free_size=size, integer_limit=limit)
        for size in (64, 224, 256, 16, 1)
        for limit in (Guess.integer_limit, 2)
    ),
    Guess(positive=True),
    Guess(batch=2),
    Guess(free_size=16_000),  # a second of sound
    Guess(ascending=True),
]
MODEL_REFUSALS = (tf.errors.OpError, ValueError)


@dataclass(frozen=True)
class Answers:
    cases: list[Case]
    further: list[Case]  # not stored: other sizes, which show that free ones stayed free, and larger ids
    tolerance: float

    def flaws(self) -> dict[str, str]:
        """The outputs that a faulty conversion could match too, and why."""
        flaws = {}
        for name, first in self.cases[0].outputs.items():
            values, scale = [case.outputs[name] for case in self.cases], self.scale(name)
            if not any(value.size for value in values):
                flaws[name] = "is empty for every sample input"
            elif not all(map(_is_finite, values)):
                flaws[name] = "holds NaN or infinity"
            elif values[1:] and all(relative_error(each, first, scale) <= self.tolerance for each in values):
                flaws[name] = "is the same for every sample input, as in an untrained or saturated network"
        return flaws

    @property
    def prove_nothing(self) -> bool:
        return len(self.flaws()) == len(self.cases[0].outputs)

    @property
    def warnings(self) -> list[str]:
        return [f"The output “{name}” {flaw}, so matching it proves nothing." for name, flaw in self.flaws().items()]

    def scale(self, name: str) -> float:
        """What errors are a share of: the output's largest finite magnitude in any sample."""
        return max(largest(case.outputs[name]) for case in self.cases) or 1.0


def largest(array: Array) -> float:
    values = np.zeros(0) if array.dtype.hasobject else array.astype(np.float64)
    return float(np.max(np.abs(values[np.isfinite(values)]), initial=0))


def relative_error(found: Array, expected: Array, scale: float) -> float:
    """The largest difference as a share of `scale`. Integers must be equal. The page's compare.ts mirrors it."""
    if np.shape(found) != expected.shape:
        return np.inf
    if expected.dtype.kind in "biuO":
        return 0.0 if np.array_equal(found, expected) else np.inf
    finite = np.isfinite(expected)
    difference = np.abs(np.asarray(found, np.float64)[finite] - expected.astype(np.float64)[finite])
    return float(np.max(np.nan_to_num(difference, nan=np.inf, posinf=np.inf), initial=0)) / scale


def collect_answers(
    model: LoadedModel,
    graph: Graph,
    sampler: Sampler,
    feeds: Sequence[tuple[str | None, Feed]],
    quantising: bool = False,
    largest_ids: Sequence[int] = (),
) -> Answers:
    """Every answer comes from `model`. The graph only tells its precision."""
    dtypes = {output.dtype for node in graph.all_nodes() for output in node.types}
    tolerance = max(LOW_PRECISION_TOLERANCES.get(dtype, TOLERANCE) for dtype in dtypes)
    tolerance = QUANTISED_TOLERANCE if model.is_quantised else tolerance
    if feeds:
        cases = _stream(model, feeds)
        doubled = {
            name: np.concatenate([x, x]) if (graph.inputs[name].type.shape or (1,))[0] is None else x
            for name, x in cases[0].inputs.items()
        }
        return Answers(cases, _accepted([lambda: Case(doubled, model.answer(doubled))]), tolerance)

    def steady_case(guess: Guess, first_seed: int) -> Case:
        for seed in range(first_seed, first_seed + STEADY_TRIES):
            case = Case(feed := sampler.feed(guess, seed), model.answer(feed))
            if _is_steady(model, case, tolerance):
                break
        return case

    guess, cases = _generated_cases(model, sampler, SAMPLE_COUNT_TO_QUANTISE if quantising else SAMPLE_COUNT, tolerance)
    with_ids = [replace(guess, integer_limit=limit + 1) for limit in largest_ids if limit > guess.integer_limit]
    large = _accepted([partial(steady_case, each, len(cases)) for each in with_ids])
    # Errors are a share of the largest output in any sample, so a sample that dwarfs the others would hide theirs.
    if len(large) == 2 and _is_in_scale(large[0], Answers(cases, [], tolerance)):
        cases = [*cases[:-1], large.pop(0)]
    if model.state:
        cases = _stream(model, [(None, case.inputs) for case in cases])
    resized = [each for each in _other_sizes(guess, cases[0]) if sampler.shapes(each) != sampler.shapes(guess)]
    # An input that is shorter than a window gives an empty answer, which proves nothing.
    others = _accepted([partial(steady_case, each, 0) for each in resized])
    others = [*others[:1], *(case for case in others[1:] if all(y.size for y in case.outputs.values()))]
    return Answers(cases, [*large, *others], tolerance)


def _stream(model: LoadedModel, feeds: Sequence[tuple[str | None, Feed]]) -> list[Case]:
    """Each sample gets the state that the one before it left."""
    cases, state = [], {each.input: each.initial for each in model.state}
    for name, feed in feeds:
        cases.append(_given_case(model, name, {**feed, **state}))
        state = {each.input: cases[-1].outputs[each.output] for each in model.state}
    return cases


def _accepted(makers: Sequence[Callable[[], Case]]) -> list[Case]:
    cases = []
    for make in makers:
        with suppress(*MODEL_REFUSALS, ConversionError):  # the last: a sample would be too large
            cases.append(make())
    return cases


def _other_sizes(guess: Guess, case: Case) -> list[Guess]:
    larger = replace(guess, batch=guess.batch + 1, free_size=guess.free_size + 32)
    is_quick = sum(x.size for x in case.inputs.values()) <= SMALL_SAMPLE_VALUES
    return [larger, replace(guess, batch=5, free_size=guess.free_size // 2 + 1)] if is_quick else [larger]


def _is_in_scale(case: Case, others: Answers) -> bool:
    return all(y.dtype.kind != "f" or largest(y) <= 2 * others.scale(name) for name, y in case.outputs.items())


def _given_case(model: LoadedModel, name: str | None, feed: Feed) -> Case:
    try:
        return Case(feed, model.answer(feed), name)
    except MODEL_REFUSALS as error:
        raise ConversionError(
            f"{model.name} does not run in {model.framework.name} on {name}: {summary_of(error)}. Correct or remove it."
            if name is not None
            else f"{model.name} does not run in {model.framework.name} from the state that it left: "
            f"{summary_of(error)}. Give it chunks of a real stream with --sample."
        ) from error


def _generated_cases(model: LoadedModel, sampler: Sampler, wanted: int, tolerance: float) -> tuple[Guess, list[Case]]:
    def case_of(guess: Guess, seed: int) -> Case:
        feed = {**sampler.feed(guess, seed), **{each.input: each.initial for each in model.state}}
        return Case(feed, model.answer(feed))

    def cases(guess: Guess) -> list[Case]:
        return [case_of(guess, seed) for seed in range(wanted)]

    errors: list[Exception] = []
    accepted: tuple[Guess, list[Case]] | None = None
    for guess in GUESSES:
        try:
            found = cases(guess)
        except (*MODEL_REFUSALS, ConversionError) as error:  # the last: a sample would be too large
            errors.append(error)
            continue
        # An input that is shorter than a window gives an empty answer.
        if all(output.size for output in found[0].outputs.values()):
            accepted = guess, found
            break
        accepted = accepted or (guess, found)
    if accepted is None:
        if isinstance(errors[0], ConversionError):
            raise errors[0]
        shapes = ", ".join(f"{name} {list(shape)}" for name, shape in sampler.shapes(GUESSES[0]).items())
        raise ConversionError(
            f"{model.name} does not run in {model.framework.name} on generated inputs ({shapes}): "
            f"{summary_of(errors[0])}. Give it sizes that it takes with --shape, and leave out checks on their values."
        ) from errors[0]

    guess, found = accepted
    if not _all_finite(found):  # a log or a root, most likely
        with suppress(*MODEL_REFUSALS):
            if _all_finite(positive := cases(replace(guess, positive=True))):
                guess, found = replace(guess, positive=True), positive

    if steady := [case for case in found if _is_steady(model, case, tolerance)]:
        spare = (case_of(guess, seed) for seed in range(wanted, 3 * wanted))
        with suppress(*MODEL_REFUSALS):
            others = (case for case in spare if _is_steady(model, case, tolerance))
            found = [*steady, *islice(others, wanted - len(steady))]

    return guess, found


def _is_steady(model: LoadedModel, case: Case, tolerance: float) -> bool:
    """Noise can drive a model to where a change in the last digits flips its answer. No backend could match that."""
    rng = np.random.default_rng(0)
    nudged = {
        name: np.asarray(x * (1 + NUDGE * rng.random(x.shape)), x.dtype) if x.dtype == np.float32 else x
        for name, x in case.inputs.items()
    }
    try:
        moved = model.runner("/CPU:0")(nudged)
    except MODEL_REFUSALS:
        return False
    return all(relative_error(moved[name], y, largest(y) or 1) <= tolerance / 2 for name, y in case.outputs.items())


def _all_finite(cases: list[Case]) -> bool:
    return all(_is_finite(output) for case in cases for output in case.outputs.values())


def _is_finite(array: Array) -> bool:
    return array.dtype.hasobject or bool(np.isfinite(array).all())
