"""Load a model of `transformers` or `timm`, with the inputs that its kind takes, and all that its files say of it."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.bundle.names import HUB_TASKS
from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.converter.options import LoadOptions, SampleOptions
from tensorlap.converter.pictures.generated import USUAL_PHOTO
from tensorlap.converter.pictures.placement import placement
from tensorlap.converter.sources.hugging_face.free_sizes import sizes_kept_free
from tensorlap.converter.sources.hugging_face.heads import HEADS, SOUND_INPUTS, labels_of, task_name_of, task_of
from tensorlap.converter.sources.hugging_face.importer import CONFIG, is_cross_encoder, modules_in, read_config
from tensorlap.converter.sources.hugging_face.pipelines import Pipeline
from tensorlap.converter.sources.hugging_face.processor import INPUT, MASK, describe_processor, load_processor
from tensorlap.converter.sources.hugging_face.sentences import load_sentence_model
from tensorlap.converter.sources.hugging_face.sound.listener import load_listener
from tensorlap.converter.sources.hugging_face.tokenizer import load_tokenizer, positions_of, tokenizer_settings
from tensorlap.converter.sources.hugging_face.writing.loading import load_writer
from tensorlap.converter.sources.hugging_face.writing.program import WritingProgram
from tensorlap.converter.sources.pytorch.examples import BATCH, Tensors
from tensorlap.converter.sources.pytorch.program import Program, from_module

LENGTH, USUAL_SIDE = 7, 224
ONLY_FOR_TRAINING = "masked_spec_embed"  # a weight of wav2vec2's


def load_pretrained(folder: Path, options: LoadOptions) -> Program | WritingProgram:
    is_described = options.task != "none"
    is_sentence_encoder = is_described and bool(modules_in(folder)) and not is_cross_encoder(folder)
    is_bare = options.task == "feature-extraction" or (is_sentence_encoder and not options.task)
    model = _load(folder, read_config(folder / CONFIG), is_bare, options.trust)
    model.config.use_cache = False
    accepted = set(inspect.signature(model.forward).parameters)
    name = task_name_of(model, accepted, options.task) if is_described else None
    if name in HUB_TASKS and model.can_generate() and (writer := load_writer(model, folder, name, options)):
        return writer
    if name in HUB_TASKS and accepted & SOUND_INPUTS:
        return load_listener(model, folder, name)
    _refuse_other_kinds(model, accepted)
    if not is_described:
        return _program(model, accepted, None, options)

    sentence_model = load_sentence_model(folder, options.trust) if is_sentence_encoder == is_bare else None
    processor = load_processor(folder, options.trust) if INPUT in accepted else None
    image = processor and describe_processor(processor, takes_mask=MASK in accepted)
    tokenizer = None
    if "input_ids" in accepted:
        tokenizer = sentence_model.tokenizer if sentence_model else load_tokenizer(folder)
    task = name and task_of(name, model, processor, tokenizer, sentence_model)

    program = _program(model, accepted, image, options)
    program.settings, program.task = SampleOptions(labels=labels_of(model), image=image), task
    if tokenizer:
        program.tokenizer = tokenizer_settings(tokenizer, positions_of(model))
        # The pipeline then cuts a text where the converted model must.
        [*_, length] = options.shapes.get("input_ids", options.shapes.get("", [None]))
        tokenizer.model_max_length = min(length or program.tokenizer["longest"], program.tokenizer["longest"])
    if name and task and (tokenizer or processor):
        program.pipeline = Pipeline(name, model, tokenizer, processor, sentence_model)
    return program


def _refuse_other_kinds(model: Any, accepted: set[str]) -> None:
    is_classifier = model.main_input_name == INPUT or "ForSequenceClassification" in type(model).__name__
    if (model.config.is_encoder_decoder and not is_classifier) or not accepted & {"input_ids", INPUT}:
        raise ConversionError(
            f"{type(model).__name__} is not a kind of model that tensorlap converts whole. Export the part that you "
            "need with torch.export, and give that."
        )


def _program(model: Any, accepted: set[str], image: ImagePreprocessing | None, options: LoadOptions) -> Program:
    examples = {name: x for name, x in _text(model).items() if name in accepted} if "input_ids" in accepted else {}
    free = {name: [0, 1] for name in examples}
    if INPUT in accepted:
        given = options.shapes.get(INPUT, options.shapes.get("", ()))
        examples[INPUT], free[INPUT] = _pictures(model, image, given)
        if image and image.mask:
            examples[MASK], free[MASK] = torch.ones_like(examples[INPUT][:, 0], dtype=torch.int64), [0]
    with sizes_kept_free(model):
        program = from_module(model, examples, free)
    program.versions = {"transformers": transformers.__version__}
    return program


def _pictures(
    model: Any, image: ImagePreprocessing | None, given: Sequence[int | None]
) -> tuple[torch.Tensor, list[int]]:
    """An example, and its free axes. `given` is the user's shape, if any."""
    if image:
        sides = [span.size for span in placement(USUAL_PHOTO, image)][::-1]
    else:
        timm = getattr(model.config, "pretrained_cfg", None) or {}
        stated = timm.get("input_size", [])[1:] or getattr(model.config, "image_size", None) or USUAL_SIDE
        sides = np.broadcast_to(stated, 2).tolist()
    shape = [BATCH, getattr(model.config, "num_channels", 3), *sides]
    if len(given) != len(shape):
        return torch.randn(shape), [0, 2, 3] if image and image.height is None else [0]
    shape[1:] = [own or usual for own, usual in zip(given[1:], shape[1:], strict=True)]
    return torch.randn(shape), [0, *(axis for axis in (2, 3) if given[axis] is None)]


def _load(folder: Path, config: dict[str, Any], is_bare: bool, trust: bool) -> Any:
    """`is_bare` leaves out any head that it was saved with."""
    [named, *_] = config.get("architectures") or ["TimmForImageClassification" if config.get("num_classes") else ""]
    named = "" if is_bare and ("For" in named or "Head" in named) else named
    head = next((head for head in HEADS if named.endswith(head)), "")
    is_own_class = isinstance(own := getattr(transformers, named, None), type) and issubclass(
        own, transformers.PreTrainedModel
    )
    kind: Any = own if is_own_class and not config.get("auto_map") else getattr(transformers, f"AutoModel{head}")
    try:
        # Plain attention exports without the guards against NaN that the fused kind adds to every layer.
        model, notes = kind.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager", trust_remote_code=trust, output_loading_info=True
        )
    except Exception as error:
        raise ConversionError(
            f"transformers {transformers.__version__} cannot load {folder}: {summary_of(error)}. "
            "Save or download it again, or upgrade transformers."
        ) from error
    missing = sorted(key for key in notes["missing_keys"] if not key.endswith(ONLY_FOR_TRAINING))
    # A sentence encoder often keeps the class of its pre-training, whose head it has dropped.
    if head == "ForMaskedLM" and missing and not any(key.startswith(model.base_model_prefix) for key in missing):
        return model.base_model.eval()
    if missing and all(key.startswith("pooler.") for key in missing):
        model.pooler = None
    elif missing:
        raise ConversionError(
            f"{folder} lacks the weights {first_few(missing)}, which would be random. Save the trained model again."
        )
    return model.eval()


def _text(model: Any) -> Tensors:
    """One row is padded, so that no shortcut for a full mask is exported."""
    ids = torch.arange(BATCH * LENGTH).reshape(BATCH, LENGTH) % 5 + 3
    mask = (torch.arange(LENGTH) < torch.tensor([[LENGTH], [LENGTH - 2]])).long()
    if model.config.is_encoder_decoder:  # its classifier reads the token that ends each text
        ids[torch.arange(BATCH), mask.sum(1) - 1] = model.config.eos_token_id
    has_types = getattr(model.config, "type_vocab_size", 0) > 1
    return {
        "input_ids": ids,
        "attention_mask": mask,
        **({"token_type_ids": torch.zeros_like(ids)} if has_types else {}),
    }
