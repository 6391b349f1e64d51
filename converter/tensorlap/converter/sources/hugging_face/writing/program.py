"""What a model writes, and how it scores each token, by transformers' own code."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tensorlap.bundle.decoding import Decoding
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.sources.pytorch.described import Described
from tensorlap.converter.sources.pytorch.program import Program
from tensorlap.converter.sources.writing import LOGITS, Passage, Prompt

SEED = 0


@dataclass
class WritingProgram:
    step: Program
    model: Any
    tokenizer: Any
    extractor: Any  # of a sound's features, for Whisper
    decoding: Decoding
    longest_source: int

    def export(self, path: Path) -> dict[str, str]:
        return self.step.export(path)

    def describe(self) -> Described:
        return self.step.describe()

    def answer(self, feed: Feed) -> dict[str, Array]:
        """The logits of the first token that it would write."""
        [given] = feed.values()
        source, tokens = (given, self.decoding.start_tokens) if self._has_encoder else (None, given[0].tolist())
        return {LOGITS: self._logits(source, tokens)[-1:]}

    def time(self, feed: Feed) -> float:
        start = time.perf_counter()
        self.answer(feed)
        return (time.perf_counter() - start) * 1000

    def logits(self, passage: Passage) -> Array:
        return self._logits(passage.source, [*passage.prompt, *passage.written[:-1]])[len(passage.prompt) - 1 :]

    def write(self, prompts: Sequence[Prompt], count: int, samples: bool) -> list[Passage]:
        count = min(count, self.decoding.context // 2)
        try:
            begun = [passage for each in prompts if (passage := self._begun(each, count))]
            with torch.no_grad(), torch.random.fork_rng():
                torch.manual_seed(SEED)
                if self.extractor:
                    return [self._transcribed(each, count) for each in begun]
                return self._continued(begun, count, samples) if begun else []
        except Exception as error:  # its code may raise anything
            raise ConversionError(
                f"transformers cannot generate with this model: {summary_of(error)}. Check that it does in Python."
            ) from error

    @property
    def _has_encoder(self) -> bool:
        return bool(self.model.config.is_encoder_decoder)

    def _logits(self, source: Array | None, tokens: Sequence[int]) -> Array:
        ids = torch.tensor([tokens])
        inputs = {"input_ids": ids} if source is None else {**self._for_encoder(source), "decoder_input_ids": ids}
        with torch.no_grad():
            return np.asarray(self.model(**inputs, use_cache=False).logits[0].numpy())

    def _for_encoder(self, source: Array) -> dict[str, Any]:
        if not self.extractor:
            return {"input_ids": torch.tensor(source).long()}
        return dict(self.extractor(source[0], sampling_rate=self.extractor.sampling_rate, return_tensors="pt"))

    def _begun(self, given: Prompt, count: int) -> Passage | None:
        """With nothing written yet. None if there is no room for `count` more tokens."""
        if isinstance(given, np.ndarray):
            sound = given[: self.extractor.n_samples]
            return Passage(sound, sound[None], [], [], "")
        if isinstance(given, str):
            ids = self.tokenizer(given, verbose=False).input_ids
        else:
            ids = self.tokenizer.apply_chat_template(given, add_generation_prompt=True, return_dict=True).input_ids
        if len(ids) > (self.longest_source if self._has_encoder else self.decoding.context - count):
            return self._begun(given[: len(given) * 2 // 3], count) if isinstance(given, str) and given else None
        if self._has_encoder:
            return Passage(given, np.array([ids]), self.decoding.start_tokens, [], "")
        return Passage(given, None, ids, [], "") if ids else None

    def _continued(self, begun: Sequence[Passage], count: int, samples: bool) -> list[Passage]:
        """All in one batch, since the time goes in reading the weights."""
        rows = [torch.tensor(each.prompt if each.source is None else each.source[0]) for each in begun]
        side = "right" if self._has_encoder else "left"
        ids, mask = (
            torch.nn.utils.rnn.pad_sequence(each, batch_first=True, padding_side=side)
            for each in (rows, [torch.ones_like(row) for row in rows])
        )
        manner = {"temperature": 1.0, "top_p": 1.0, "min_new_tokens": count // 4} if samples else {}
        written = self.model.generate(
            input_ids=ids,
            attention_mask=mask,
            **{"max_new_tokens": count, "min_new_tokens": count, "num_beams": 1, "do_sample": samples, **manner},
            use_cache=True,
            stop_strings=None,
        )[:, len(self.decoding.start_tokens) or ids.shape[1] :]
        return [self._ended(each, row) for each, row in zip(begun, written.tolist(), strict=True)]

    def _transcribed(self, begun: Passage, count: int) -> Passage:
        """Whisper makes its own prompt, from the language that it hears."""
        assert begun.source is not None
        settings = {"max_new_tokens": count, "min_new_tokens": count // 4, "num_beams": 1, "use_cache": True}
        one_window = {"force_unique_generate_call": True, "return_dict_in_generate": True}
        found = self.model.generate(**self._for_encoder(begun.source), **settings, **one_window)
        tokens = found.sequences[0].tolist()
        start = tokens.index(self.model.generation_config.no_timestamps_token_id) + 1
        return self._ended(replace(begun, prompt=tokens[:start]), tokens[start:])

    def _ended(self, begun: Passage, written: list[int]) -> Passage:
        ends = (place + 1 for place, token in enumerate(written) if token in self.decoding.end_tokens)
        written = written[: next(ends, None)]
        return replace(begun, written=written, text=self.tokenizer.decode(written, skip_special_tokens=True))
