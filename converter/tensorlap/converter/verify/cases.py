"""Check a task at both ends, on raw inputs, and keep those with Python's answers for a browser to be checked by.

raw input ─ our description ─▶ feeds ─ the original ─▶ outputs ─ our description ─▶ answer
raw input ─ the model's own pipeline ─▶ feeds, and the answer                  (must be the same)
                               feeds ─ the converted graph ─▶ outputs ─▶ answer (must be the same)
"""

import base64
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from tensorlap.bundle.tasks import ObjectDetection
from tensorlap.bundle.tfjs_model import Json
from tensorlap.common.errors import TENSORS_ALONE, ConversionError, summary_of
from tensorlap.converter.arrays import Array, Feed, Predictor, RawPipeline, Witness
from tensorlap.converter.differences import largest
from tensorlap.converter.pictures.preparing import MOST_LEVELS_OFF, distance_in_levels
from tensorlap.converter.samples.sounds import FULL_SCALE
from tensorlap.converter.sources.model import MODEL_REFUSALS
from tensorlap.converter.tasks.answering import Answerer, Prepared
from tensorlap.converter.tasks.comparing import distance, summarised
from tensorlap.converter.tasks.raw_inputs import RawInput

ANSWER_LEEWAY = 10  # a score may be off by so many times an output's tolerance
MOST_LEEWAY = 0.5
NUDGE, NUDGES = 0.1, 6  # a share of that tolerance, and how many times it is tried
KEPT_VALUES, KEPT_BOXES = 1024, 8

Outputs = Sequence[Mapping[str, Array]]


@dataclass(frozen=True)
class CaseChecker:
    answerer: Answerer
    original: Predictor
    converted: Predictor | None  # if Python can run it
    pipeline: RawPipeline | None
    tolerance: float
    is_quantised: bool
    rounding_tolerance: float = 0  # the part of `tolerance` that a backend may really use up, by rounding otherwise

    def cases(self, raws: Iterable[RawInput]) -> list[Json]:
        return [case for raw in raws if (case := self._case(raw)) and raw.is_kept]

    def _case(self, raw: RawInput) -> Json | None:
        try:
            ours = self.answerer.prepare(raw.value, raw.options)
        except Exception:  # the tokenizer's errors have no class
            if not self.answerer.encoder:
                raise
            return None  # as for a question that a short input of fixed length has no room for
        try:
            witness = self.pipeline(raw.value, raw.options) if self.pipeline else None
            feeds = self._same_feeds(raw, ours, witness) if witness else ours.feeds
            outputs = list(map(self.original, feeds))
        except MODEL_REFUSALS as error:
            if not self.pipeline and not isinstance(raw.value, Image.Image):
                return None  # generated numbers or words need not suit it
            raise ConversionError(
                f"The model does not run on {raw.title}: {summary_of(error)}. {TENSORS_ALONE}"
            ) from error
        pythons = witness and witness.answer
        if isinstance(self.answerer.task, ObjectDetection):
            threshold = _clear_threshold(self.answerer.finish(raw.value, raw.options, outputs, ours.context))
            raw = replace(raw, options={"threshold": threshold})
            pythons = pythons and [each for each in pythons if each["score"] > threshold]

        exact = replace(self, tolerance=self.tolerance - self.rounding_tolerance, rounding_tolerance=0)
        answer = exact._steady_answer(raw, outputs, ours)
        if answer is not None and pythons is not None and distance(answer, summarised(pythons)) > exact.tolerance:
            raise ConversionError(
                f"For {raw.title}, the model's own pipeline answers {_shown(summarised(pythons))}, and tensorlap's "
                f"description of its task gives {_shown(answer)}. It has a step that tensorlap cannot reproduce. "
                f"{TENSORS_ALONE}"
            )
        if self.converted:
            answer = self._converted_answer(self.converted, raw, replace(ours, feeds=feeds), answer)
        elif self.is_quantised:
            answer = None
        return {
            "title": raw.title,
            "input": stored_input(raw.value),
            "options": raw.options,
            "feeds": [{name: _stored_values(x) for name, x in feed.items()} for feed in feeds],
            "answer": _in_code_units(answer, raw.value),
        }

    def _same_feeds(self, raw: RawInput, ours: Prepared, witness: Witness) -> list[Feed]:
        """With the pipeline's own pixels, which may differ from ours by a level."""
        feeds, image = [dict(each) for each in ours.feeds], self.answerer.settings.image
        # A pipeline cuts a long context where we go on to further windows.
        for place, (feed, theirs) in enumerate(zip(feeds, witness.feeds, strict=False)):
            for name, x in feed.items():
                if image and name == image.input:
                    is_same = distance_in_levels(x[0], theirs[name][0], image) <= MOST_LEVELS_OFF
                    feed[name] = np.broadcast_to(theirs[name], x.shape).astype(x.dtype) if is_same else x
                else:
                    row = x[0][np.array(ours.context[place].attention_mask, bool)] if self.answerer.encoder else x[0]
                    unstated = np.full_like(row, name == "attention_mask")
                    is_same = np.array_equal(row, theirs[name][0] if name in theirs else unstated)
                if not is_same:
                    raise ConversionError(
                        f"For {raw.title}, the model's own pipeline makes other {name} than tensorlap's description of "
                        f"it does. It has a setting that tensorlap cannot reproduce. {TENSORS_ALONE}"
                    )
        return [*feeds]

    def _converted_answer(self, converted: Predictor, raw: RawInput, ours: Prepared, original: Any) -> Any:
        """What a browser must answer."""
        advice = "Exporting can bake in a size that it calls free, so try fixing those with --shape."
        try:
            outputs = list(map(converted, ours.feeds))
        except MODEL_REFUSALS as error:
            raise ConversionError(f"The converted graph fails on {raw.title}: {summary_of(error)}. {advice}") from error
        if self.is_quantised:
            return self._steady_answer(raw, outputs, ours)
        found = self._answer(raw, outputs, ours)
        if original is not None and distance(found, original) > ANSWER_LEEWAY * self.tolerance:
            raise ConversionError(f"For {raw.title}, the converted graph's answer is not the model's own. {advice}")
        return original

    def _answer(self, raw: RawInput, outputs: Outputs, ours: Prepared) -> Any:
        return summarised(self.answerer.finish(raw.value, raw.options, outputs, ours.context))

    def _steady_answer(self, raw: RawInput, outputs: Outputs, ours: Prepared) -> Any:
        """None if rounding decides it, as between two scores that nearly tie. No backend could be held to that."""
        floats = [{name: y for name, y in each.items() if y.dtype.kind == "f"} for each in outputs]
        if not all(np.isfinite(y).all() for each in floats for y in each.values()):
            return None
        answer, rng = self._answer(raw, outputs, ours), np.random.default_rng(0)

        def nudged(y: Array) -> Array:
            # A detector has pixels and scores in one output, and each is rounded at its own size.
            scale = np.abs(y) if isinstance(self.answerer.task, ObjectDetection) else largest(y)
            reach = scale * NUDGE * self.tolerance + largest(y) * self.rounding_tolerance / 2
            return y + reach * rng.uniform(-1, 1, y.shape)

        tries = ([{name: nudged(y) for name, y in each.items()} for each in floats] for _ in range(NUDGES))
        limit = min(ANSWER_LEEWAY * self.tolerance, MOST_LEEWAY)
        return answer if all(distance(self._answer(raw, each, ours), answer) <= limit for each in tries) else None


def _clear_threshold(boxes: Sequence[Json]) -> float:
    """One that leaves a few boxes, in the widest gap between their scores."""
    scores = np.array([*(each["score"] for each in boxes), 0, 0])[: KEPT_BOXES + 1]
    widest = int(np.argmax(-np.diff(scores)))
    return float(scores[widest : widest + 2].mean())


def _shown(answer: Any) -> str:
    return summary_of(ValueError(json.dumps(answer)), 160)


def stored_input(value: Any) -> Json:
    if isinstance(value, np.ndarray):
        return {"pcm": base64.b64encode((value * FULL_SCALE).astype("<i2").tobytes()).decode()}
    if not isinstance(value, Image.Image):
        return {"value": value}
    value.save(file := io.BytesIO(), "PNG", optimize=True)
    return {"png": base64.b64encode(file.getvalue()).decode()}


def _stored_values(x: Array) -> Json:
    """Every `step`th value, which is odd so that it does not keep to one column of a picture."""
    step = x.size // KEPT_VALUES | 1
    kept = [] if x.dtype.hasobject else x.ravel()[::step].tolist()
    return {"shape": list(x.shape), "step": step, "values": [float(f"{each:.9g}") for each in kept]}


def _in_code_units(answer: Any, value: Any) -> Any:
    """JavaScript counts a character such as an emoji as two."""
    if isinstance(answer, list):
        return [_in_code_units(each, value) for each in answer]
    if not isinstance(answer, dict) or "start" not in answer:
        return answer
    text = value if isinstance(value, str) else value["context"]
    return answer | {key: len(text[: answer[key]].encode("utf-16-le")) // 2 for key in ("start", "end")}
