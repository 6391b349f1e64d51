"""Inputs to quantise a model by. Its weights are fitted on some, and its loss is measured on others too."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files

import numpy as np

from tensorlap.converter.arrays import Case, Feed
from tensorlap.converter.pictures.generated import USUAL_PHOTO
from tensorlap.converter.pictures.lifelike import lifelike_picture
from tensorlap.converter.pictures.preparing import prepared
from tensorlap.converter.samples.generated import Guess, Sampler
from tensorlap.converter.samples.images import as_feed
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.sounds import lifelike_sound
from tensorlap.converter.samples.texts import as_text, tokenised
from tensorlap.converter.samples.user_samples import UserSamples

JUDGED_TEXTS, JUDGED_SCENES = 12, 8
FITTED_SCENES = 16
# A model is fitted on up to so many generated feeds, which have about so many values in all.
MOST_GENERATED, GENERATED_VALUES = 64, 2**21
LEAST_OWN = 8  # with fewer of the user's samples, built-in ones are added
FIRST_FITTED_SEED = 1000
SOUND_SECONDS = (3, 1.3, 2.1)
PARAGRAPH = 4  # sentences


def with_lifelike_feeds(samples: UserSamples, slots: Sequence[Slot], sampler: Sampler) -> UserSamples:
    """For a model that takes a text, a picture or a sound, and has no samples of its user's."""
    if not samples.tokenizers:
        return replace(samples, feeds=[(None, feed) for feed in _scenes(samples, slots, range(JUDGED_SCENES))])
    texts = built_in_sentences()[:JUDGED_TEXTS]
    return replace(
        samples,
        feeds=[*((None, feed) for feed in _texts(samples, sampler, texts)), *samples.feeds],
        texts=[*({each.input: text for each in samples.tokenizers} for text in texts), *samples.texts],
    )


def calibration_feeds(
    samples: UserSamples, slots: Sequence[Slot], sampler: Sampler, cases: Sequence[Case], guess: Guess | None
) -> list[Feed]:
    """To fit the weights on. Every other sample of the user's is left out, so that the reported loss is a fair one."""
    own = [case.inputs for case in cases if case.name is not None]
    fitted = own[1::2] if own[1:] else own
    if len(own) >= LEAST_OWN:
        return fitted
    if samples.tokenizers:
        sentences = built_in_sentences()[JUDGED_TEXTS:]
        paragraphs = [" ".join(sentences[start : start + PARAGRAPH]) for start in range(0, len(sentences), PARAGRAPH)]
        # A search query is a word or three, and its tokens' values are unlike those within a sentence.
        phrases = [" ".join(sentence.split()[at % 5 :][: 1 + at % 3]) for at, sentence in enumerate(sentences)]
        built_in = _texts(samples, sampler, [*sentences[::3], *paragraphs, *phrases])
    else:
        built_in = _scenes(samples, slots, range(FIRST_FITTED_SEED, FIRST_FITTED_SEED + FITTED_SCENES))
    if not built_in and guess:
        count = np.clip(GENERATED_VALUES // sum(x.size or 1 for x in cases[0].inputs.values()), 4, MOST_GENERATED)
        built_in = [sampler.feed(guess, FIRST_FITTED_SEED + seed) for seed in range(count)]
    # Any state is a real sample's.
    names = {slot.name for slot in slots}
    states = [{name: x for name, x in case.inputs.items() if name not in names} for case in cases]
    return [*fitted, *({**feed, **states[at % len(states)]} for at, feed in enumerate(built_in))]


def built_in_sentences() -> list[str]:
    return files(__package__).joinpath("sentences.txt").read_text(encoding="utf-8").splitlines()


def _texts(samples: UserSamples, sampler: Sampler, texts: Sequence[str]) -> list[Feed]:
    """Inputs that are not text are generated."""
    given = ({each.input: as_text(text) for each in samples.tokenizers} for text in texts)
    return [tokenised({**sampler.feed(Guess(), seed), **each}, samples.tokenizers) for seed, each in enumerate(given)]


def _scenes(samples: UserSamples, slots: Sequence[Slot], seeds: range) -> list[Feed]:
    """Empty unless a picture or a sound is all that the model takes."""
    if rate := samples.sampling_rate:
        return [{slots[0].name: lifelike_sound(SOUND_SECONDS[seed % 3], rate, seed)[None]} for seed in seeds]
    image = samples.image
    if image is None or {slot.name for slot in slots} - {image.input, image.mask}:
        return []
    return [as_feed(prepared(lifelike_picture(USUAL_PHOTO, seed), image), slots) for seed in seeds]
