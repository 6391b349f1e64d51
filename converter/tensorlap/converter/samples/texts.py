"""Samples of a model whose text is tokenised before it: the user's, and strings on which tokenisers differ."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tensorlap.bundle.manifest import TextPreprocessing
from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array, Feed, Tokenizer
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.user_samples import UserSamples, read_user_samples

# Each {} is one of the model's own words, so that a wrong split or case changes the answer.
AWKWARD = (
    "{} {} {}, and {} {} {}: {} {} {} is {} {} {} for {} {} {}.",
    '{0} {u}! {c} ({1}) don\'t {2}-{3} "{4}" [{5}] {6}_{7}?',
    "Café CAFÉ naïve İstanbul straße e\u0301té {} “{}” {}…",
    "  {}\t{}\r\n{}\u00a0{} {}\u3000{}\u200b{} \x0b{}\x0c{}\u2028{}  ",
    "{} 😀 {}👩\u200d👩\u200d👧 日本語 {} привет 1,234.5 {}",
    "ΟΔΥΣΣΕΑΣ {} a\u0085b Vie\u0323\u0302t \uff76\uff9e \ufb01ne \U00020000{} \ufeff{}",
    "{}",
)


def read_with_texts(
    options: SampleOptions, slots: Sequence[Slot], tokenizers: Sequence[Tokenizer], generate: Callable[[int], Feed]
) -> UserSamples:
    """`generate` gives inputs for a seed, which stand in for those that are not text."""
    given = read_texts_or_tokens(options, slots, tokenizers)
    awkward = [
        (None, {**generate(seed), **{each.input: as_text(awkward_texts(each.words)[seed]) for each in tokenizers}})
        for seed in range(len(AWKWARD))
    ]
    feeds = [*given.feeds, *awkward]
    return replace(
        given,
        feeds=[(name, tokenised(feed, tokenizers)) for name, feed in feeds],
        texts=[
            {each.input: text_in(feed, each.input) for each in tokenizers if each.input in feed} for _, feed in feeds
        ],
        tokenizers=tokenizers,
    )


def read_texts_or_tokens(
    options: SampleOptions, slots: Sequence[Slot], tokenizers: Sequence[Tokenizer | TextPreprocessing]
) -> UserSamples:
    if not tokenizers:
        return read_user_samples(options, slots)
    ports = {port for each in tokenizers for port in each.ports}
    texts = [Slot(name, object, (None, 1)) for name in dict.fromkeys(each.input for each in tokenizers)]
    try:
        return read_user_samples(options, [*texts, *(slot for slot in slots if slot.name not in ports)])
    except ConversionError as error:
        try:
            return read_user_samples(options, slots)
        except ConversionError:
            if any(name in ports for name, _ in options.given):
                raise
        raise error


def tokenised(feed: Feed, tokenizers: Sequence[Tokenizer]) -> Feed:
    tokens = [each.encode(text_in(feed, each.input)) for each in tokenizers if each.input in feed]
    rest = {name: x for name, x in feed.items() if all(name != each.input for each in tokenizers)}
    return rest | {name: x for each in tokens for name, x in each.items()}


def text_in(feed: Feed, name: str) -> str:
    return bytes(feed[name].item()).decode(errors="replace")


def as_text(text: str) -> Array:
    return np.array([[text.encode()]], object)


def awkward_texts(known_words: Sequence[str]) -> list[str]:
    return [_filled(template, known_words, seed) for seed, template in enumerate(AWKWARD)]


def _filled(template: str, known_words: Sequence[str], seed: int) -> str:
    words = [known_words[index] for index in np.random.default_rng(seed).integers(len(known_words), size=16)]
    return template.format(*words, u=words[-1].upper(), c=words[-2].capitalize())
