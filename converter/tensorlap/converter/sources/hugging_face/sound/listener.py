"""A model that answers a whole sound in one pass: with classes, or with letters by CTC."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import transformers

from tensorlap.bundle import tasks
from tensorlap.bundle.decoding import CtcLayout
from tensorlap.bundle.names import TaskName
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array, Witness
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.sources.hugging_face.free_sizes import sizes_kept_free
from tensorlap.converter.sources.hugging_face.heads import labels_of
from tensorlap.converter.sources.hugging_face.sound.spectrograms import FRONT_ENDS
from tensorlap.converter.sources.hugging_face.tokenizer import load_tokenizer
from tensorlap.converter.sources.pytorch.examples import Tensors
from tensorlap.converter.sources.pytorch.program import Program, from_module
from tensorlap.converter.sources.writing import LOGITS, SOUND_INPUT

LONGEST_SECONDS = 60  # wav2vec2's first layer then takes 400 MB


class Listener(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, features: torch.nn.Module) -> None:
        super().__init__()
        self.model, self.features = model, features

    def forward(self, audio: torch.Tensor) -> Tensors:
        return {LOGITS: self.model(self.features(audio)).logits}


def load_extractor(folder: Path) -> Any:
    try:
        extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        raise ConversionError(
            f"The feature extractor in {folder} cannot be loaded: {summary_of(error)}. Save it there too."
        ) from error
    if type(extractor).__name__ not in FRONT_ENDS:
        raise ConversionError(
            f"tensorlap cannot reproduce {type(extractor).__name__}. Export the model with torch.export, and give that."
        )
    return extractor


def load_listener(model: Any, folder: Path, name: TaskName | None) -> Program:
    extractor = load_extractor(folder)
    features, rate = FRONT_ENDS[type(extractor).__name__](extractor), extractor.sampling_rate
    lengths = {"sampling_rate": rate, "shortest": features.shortest, "longest": LONGEST_SECONDS * rate}
    tokenizer = None if name == "audio-classification" else load_tokenizer(folder)
    task: tasks.Task = tasks.AudioClassification(output=LOGITS, activation="softmax", **lengths)
    if name != task.name:
        layout = CtcLayout(spellings=_spellings(tokenizer, model.config.vocab_size, folder))
        task = tasks.SpeechRecognition(output=LOGITS, layout=layout, decoding=None, **lengths)

    def as_in_python(tensors: Tensors) -> Tensors:
        prepared = extractor(tensors[SOUND_INPUT][0].numpy(), sampling_rate=rate, return_tensors="pt")
        return {LOGITS: model(prepared[model.main_input_name]).logits}

    def pipeline(sound: Array, settings: Mapping[str, Any]) -> Witness:
        run = transformers.pipeline(task.name, model, feature_extractor=extractor, tokenizer=tokenizer, device="cpu")
        best = {"top_k": settings["topK"]} if "topK" in settings else {}
        return Witness([{SOUND_INPUT: sound[None]}], run(sound, **best))

    with sizes_kept_free(model):
        program = from_module(Listener(model, features).eval(), {SOUND_INPUT: torch.randn(1, rate)}, {SOUND_INPUT: [1]})
    program.call, program.pipeline, program.task = as_in_python, pipeline, task
    program.settings = SampleOptions(labels=labels_of(model), sampling_rate=rate)
    program.versions = {"transformers": transformers.__version__}
    return program


def _spellings(tokenizer: Any, count: int, folder: Path) -> list[str]:
    if not isinstance(tokenizer, transformers.Wav2Vec2CTCTokenizer):
        raise ConversionError(f"{folder} has no Wav2Vec2CTCTokenizer to spell its classes. Save one there too.")
    special = {tokenizer.pad_token: "", tokenizer.word_delimiter_token: tokenizer.replace_word_delimiter_char}
    spelt = [special.get(token, token) for token in tokenizer.convert_ids_to_tokens(range(count))]
    return [each.lower() for each in spelt] if tokenizer.do_lower_case else spelt
