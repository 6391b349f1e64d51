"""What a model is made to write: to be checked by, to be judged by once quantised, and to be fitted on.

Its own writing is the nearest thing to its training data that is at hand.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tensorlap.converter.arrays import Tokenizer
from tensorlap.converter.samples.calibration import FIRST_FITTED_SEED, JUDGED_TEXTS, built_in_sentences
from tensorlap.converter.samples.sounds import lifelike_sound
from tensorlap.converter.sources.shared.tokenizer_json import Encoder
from tensorlap.converter.sources.writing import Passage, Prompt, Writer
from tensorlap.converter.tasks.raw_inputs import QUESTION, STORY

# How many tokens it writes for each.
CHECKED_TOKENS, JUDGED_TOKENS, FITTED_TOKENS = 10, 24, 64
TIMED_SENTENCES = 3
FITTED_PROMPTS, MOST_OWN = 48, 8
CHECKED_SECONDS, JUDGED_SECONDS, FITTED_SECONDS = (3, 1.3), (5, 11, 24), (4, 8, 12, 18, 24, 29)
CHAT = [
    {"role": "user", "content": STORY},
    {"role": "assistant", "content": "I see."},
    {"role": "user", "content": QUESTION},
]


@dataclass(frozen=True)
class Passages:
    writer: Writer
    tokenizer: Tokenizer
    sampling_rate: int | None
    own: Sequence[tuple[str | None, Prompt]]  # the user's samples, with their names

    def checked(self) -> dict[str, Passage]:
        """By their titles. The first is the one that is timed."""
        prompts: dict[str, Prompt]
        if rate := self.sampling_rate:
            prompts = {f"a sound of {x} s": lifelike_sound(x, rate, seed) for seed, x in enumerate(CHECKED_SECONDS)}
        else:
            prompts = {"a paragraph": " ".join(built_in_sentences()[:TIMED_SENTENCES]), "odd characters": STORY}
        # A template that writes today's date would give other tokens tomorrow.
        if self._chat_template and "strftime_now" not in self._chat_template:
            prompts["a chat"] = CHAT
        written = {title: self.writer.write([each], CHECKED_TOKENS, False) for title, each in prompts.items()}
        return {title: found[0] for title, found in written.items() if found}

    def users(self) -> list[tuple[str | None, Passage]]:
        """Every other one. The rest are fitted on."""
        written = ((name, self.writer.write([x], JUDGED_TOKENS, True)) for name, x in self.own[::2][:MOST_OWN])
        return [(name, found[0]) for name, found in written if found]

    def judged(self) -> list[Passage]:
        return self._built_in(built_in_sentences()[:JUDGED_TEXTS], JUDGED_SECONDS, JUDGED_TOKENS, 0)

    def fitted(self) -> list[Passage]:
        own = self.writer.write([prompt for _, prompt in self.own[1::2][:FITTED_PROMPTS]], FITTED_TOKENS, True)
        sentences = built_in_sentences()[JUDGED_TEXTS:][:FITTED_PROMPTS]
        return [*own, *self._built_in(sentences, FITTED_SECONDS, FITTED_TOKENS, FIRST_FITTED_SEED)]

    @property
    def _chat_template(self) -> str:
        return str((self.tokenizer.settings.get("chat") or {}).get("template", ""))

    def _built_in(self, sentences: Sequence[str], seconds: Sequence[int], count: int, seed: int) -> list[Passage]:
        if not (rate := self.sampling_rate):
            prompts: list[Prompt] = [
                [{"role": "user", "content": text}] if place % 2 and self._chat_template else text
                for place, text in enumerate(sentences)
            ]
            return self.writer.write(prompts, count, True)
        # Babble has no words, so the decoder is led along sentences.
        heard = self.writer.write([lifelike_sound(x, rate, seed + x) for x in seconds], 1, False)
        encoder, most = Encoder(self.tokenizer.settings).own, self.tokenizer.settings["longest"]
        said = [
            encoder.encode(" " + " ".join(sentences[place :: len(heard)]), add_special_tokens=False).ids
            for place in range(len(heard))
        ]
        return [
            replace(each, written=ids[: min(2 * count, most - len(each.prompt))])
            for each, ids in zip(heard, said, strict=True)
        ]
