"""A model that writes, with its task and its tokenizer."""

from pathlib import Path
from typing import Any

import transformers

from tensorlap.bundle import tasks
from tensorlap.bundle.names import TaskName
from tensorlap.common.errors import ConversionError
from tensorlap.converter.options import LoadOptions, SampleOptions
from tensorlap.converter.sources.hugging_face.sound.listener import load_extractor
from tensorlap.converter.sources.hugging_face.sound.spectrograms import WhisperFeatures
from tensorlap.converter.sources.hugging_face.tokenizer import load_tokenizer, positions_of, tokenizer_settings
from tensorlap.converter.sources.hugging_face.writing import settings
from tensorlap.converter.sources.hugging_face.writing.open_step import export_step
from tensorlap.converter.sources.hugging_face.writing.positions import context_of
from tensorlap.converter.sources.hugging_face.writing.program import WritingProgram
from tensorlap.converter.sources.writing import LOGITS

LONGEST_SECONDS = 2 * 3600  # the samples alone then take 460 MB


def load_writer(model: Any, folder: Path, name: TaskName | None, options: LoadOptions) -> WritingProgram | None:
    """None for a decoder that has no tokenizer, or whose tensors the options choose. That gives only its logits."""
    tokenizer = load_tokenizer(folder)
    chooses_tensors = options.shapes or options.pins or options.inputs or options.outputs
    if name == "text-generation" and not (options.task or options.context) and (chooses_tensors or not tokenizer):
        return None
    if chooses_tensors:
        raise ConversionError(
            "A model that writes text takes no --shape, --pin, --inputs or --outputs. Leave those out."
        )
    if not tokenizer:
        raise ConversionError(f"{folder} has no tokenizer. Save that there too, with save_pretrained.")

    context = context_of(model, options.context)
    described = tokenizer_settings(tokenizer, positions_of(model))
    decoding = settings.decoding_of(model, tokenizer, context)
    extractor = None
    task: tasks.Task
    if name == "text-generation":
        # `predict` then refuses a text that is too long, where it would otherwise score the middle of it.
        described |= {"longest": context + 1, "chat": settings.chat_settings(tokenizer)}
    if name in ("text-generation", "text2text"):
        task = tasks.TextGeneration(name=name, output=LOGITS, decoding=decoding, chats=bool(described.get("chat")))
    else:
        extractor, described["longest"] = load_extractor(folder), context
        task = tasks.SpeechRecognition(
            output=LOGITS,
            layout=settings.whisper_layout(model, extractor),
            decoding=decoding,
            sampling_rate=extractor.sampling_rate,
            shortest=1,
            longest=LONGEST_SECONDS * extractor.sampling_rate,
        )

    step = export_step(model, extractor and WhisperFeatures(extractor), max(context, described["longest"]))
    step.task, step.tokenizer, step.warnings, step.guards = task, described, settings.beam_warnings(model), []
    step.settings = SampleOptions(sampling_rate=extractor and extractor.sampling_rate)
    step.versions = {"transformers": transformers.__version__}
    return WritingProgram(step, model, tokenizer, extractor, decoding, described["longest"])
