"""Raw inputs on which a wrong description of a task shows: pictures, sounds and awkward strings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorlap.bundle import tasks
from tensorlap.converter.arrays import Feed
from tensorlap.converter.pictures.generated import USUAL_PHOTO, generated_picture
from tensorlap.converter.samples.sounds import lifelike_sound
from tensorlap.converter.samples.texts import awkward_texts
from tensorlap.converter.tasks.answering import Answerer
from tensorlap.converter.tasks.choosing import Evidence

PICTURES = (USUAL_PHOTO, (151, 203))
# An exporter may bake in that a free size is even, or that the two differ.
FURTHER_PICTURES = ((211, 211), (373, 139))
SOUND_SECONDS = (2, 0.7)
STORY = "😀 Zoë Okafor left the Café Müller in São Paulo to join UNESCO in 2019, and Ἀθῆναι after that."
QUESTION = "Which body did she join?"
LONGEST_TRIED = 1024  # tokens; past that, one inference would take too long to be part of every benchmark
MOST_VALUES = 4096
TOP = 5


@dataclass(frozen=True)
class RawInput:
    title: str
    value: Any
    options: dict[str, Any] = field(default_factory=dict)
    is_kept: bool = True  # for browsers to be checked by, and not only the conversion


def raw_inputs(answerer: Answerer, evidence: Evidence, generate: Callable[[int], Feed]) -> Iterator[RawInput]:
    """`generate` gives the model's inputs for a seed."""
    task = answerer.task
    options: dict[str, Any] = {"topK": TOP} if tasks.classes_output(task) else {}
    if evidence.takes_a_picture:
        options |= {"threshold": 0} if isinstance(task, tasks.ObjectDetection) else {}
        is_free = evidence.image is not None and evidence.image.height is None
        for seed, size in enumerate([*PICTURES, *(FURTHER_PICTURES if is_free else ())]):
            yield RawInput("a picture of {}×{}".format(*size), generated_picture(size, seed), options, size in PICTURES)
    elif isinstance(task, tasks.OfSound):
        for seed, seconds in enumerate(SOUND_SECONDS):
            yield RawInput(f"a sound of {seconds} s", lifelike_sound(seconds, task.sampling_rate, seed), options)
    elif evidence.takes_a_text:
        yield from _texts(answerer, options)
    elif isinstance(task, tasks.Tabular):
        titles = {slot.name: evidence.columns.get(slot.name, [slot.name]) for slot in answerer.slots}
        cells = [
            pair for name, x in generate(0).items() for pair in zip(titles[name], x.ravel().tolist(), strict=False)
        ]
        row = {title: x.decode() if isinstance(x, bytes) else x for title, x in cells}
        known = {title: cell.categories[-1] for title, cell in task.cells.items() if cell.categories and title in row}
        yield RawInput("a row", row | known, options)
    elif not answerer.encoder and _is_small(feed := generate(0)):
        value = {name: {"data": x.ravel().tolist(), "shape": list(x.shape)} for name, x in feed.items()}
        yield RawInput("generated numbers", value, options)


def _is_small(feed: Feed) -> bool:
    return all(x.size <= MOST_VALUES and not np.dtype(x.dtype).hasobject for x in feed.values())


def _texts(answerer: Answerer, options: dict[str, Any]) -> Iterator[RawInput]:
    task, tokenizers = answerer.task, answerer.settings.tokenizers
    awkward = awkward_texts(tokenizers[0].words if tokenizers else ["lorem", "ipsum"])
    texts = {"a sentence": STORY, "a text of odd characters": " ".join(awkward[2:])}
    longest = tokenizers[0].settings.get("longest", LONGEST_TRIED + 1) if tokenizers else LONGEST_TRIED + 1
    if longest <= LONGEST_TRIED:
        words = " ".join(awkward[:2]).split()
        texts["a text that is too long"] = " ".join(words[number % len(words)] for number in range(longest + 1))

    if isinstance(task, tasks.FillMask):
        yield RawInput("a sentence", f"The {task.mask_token} is here.")
        yield RawInput("a text with two masks", f"Café {task.mask_token}, or{task.mask_token} 😀")
    elif isinstance(task, tasks.QuestionAnswering):
        yield from (RawInput(title, {"question": QUESTION, "context": text}) for title, text in texts.items())
    elif isinstance(task, tasks.ZeroShotClassification):
        for number, (title, text) in enumerate(texts.items()):
            yield RawInput(title, text, {"labels": ["work", "Café life"], "multiLabel": number == 1})
    else:
        yield from (RawInput(title, text, options) for title, text in texts.items())
    if answerer.encoder and tasks.classes_output(task):
        *_, last = texts.values()
        yield RawInput("a pair of texts", {"text": QUESTION, "text_pair": last}, options)
