"""Load a model of `transformers` or `timm`, with the inputs that its kind takes."""

import inspect
import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers

from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.hugging_face.importer import CONFIG, TOKENIZER_FILES, VOCABULARIES, read_config
from tensorlap.converter.sources.hugging_face.settings import image_settings, labels_of
from tensorlap.converter.sources.pytorch.examples import BATCH, Tensors
from tensorlap.converter.sources.pytorch.program import Program, from_module

LENGTH, LONGEST_TEXT = 7, 512
# By the end of a class's name. Any other is loaded without a head.
HEADS = (
    "ForImageClassification", "ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering",
    "ForMaskedLM",
)  # fmt: skip


def load_pretrained(folder: Path, options: LoadOptions) -> Program:
    config = read_config(folder / CONFIG)
    model = _load(folder, config, options.trust)
    accepted = inspect.signature(model.forward).parameters
    settings, size = image_settings(config, read_config(folder / "preprocessor_config.json"))
    if (model.config.is_encoder_decoder and model.main_input_name != "pixel_values") or not {
        "input_ids",
        "pixel_values",
    } & {*accepted}:
        raise ConversionError(
            f"{type(model).__name__} is not an encoder or classifier of text or images. Export the part that you need "
            "with torch.export, and give that."
        )
    examples = _text(model) if "input_ids" in accepted else {}
    examples = {name: x for name, x in examples.items() if name in accepted}
    free = {name: [0, 1] for name in examples}
    if "pixel_values" in accepted:
        given = options.shapes.get("pixel_values", options.shapes.get("", ()))
        shape = [BATCH, getattr(model.config, "num_channels", 3), *size]
        shape[1:] = (
            [own or usual for own, usual in zip(given[1:], shape[1:], strict=False)] if len(given) == 4 else shape[1:]
        )
        examples["pixel_values"] = torch.randn(shape)
        free["pixel_values"] = [0, *(axis for axis, own in enumerate(given) if own is None and axis > 1)]
    model.config.use_cache = False
    program = from_module(model, examples, free)
    program.settings = replace(settings if "pixel_values" in accepted else type(settings)(), labels=labels_of(model))
    if "input_ids" in examples:
        program.settings = replace(program.settings, tokenizer=_tokenizer_settings(folder, model))
    program.versions = {"transformers": transformers.__version__}
    return program


def _load(folder: Path, config: dict[str, Any], trust: bool) -> Any:
    [named, *_] = config.get("architectures") or ["TimmForImageClassification" if config.get("num_classes") else ""]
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
    missing = sorted(notes["missing_keys"])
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


def _tokenizer_settings(folder: Path, model: Any) -> dict[str, Any] | None:
    """As transformers completes tokenizer.json from the other files, or makes one of an older vocabulary."""
    if not any((folder / name).is_file() for name in VOCABULARIES):
        return None
    with scratch_folder() as copy:
        for name in (CONFIG, *TOKENIZER_FILES):
            if (folder / name).is_file():
                shutil.copyfile(folder / name, copy / name)
        # Without the settings that name other files or code.
        settings = read_config(folder / "tokenizer_config.json")
        kept = {key: value for key, value in settings.items() if "file" not in key and key != "auto_map"}
        (copy / "tokenizer_config.json").write_text(json.dumps(kept), encoding="ascii")
        try:
            own = transformers.AutoTokenizer.from_pretrained(copy, trust_remote_code=False)
            document = json.loads(own.backend_tokenizer.to_str())
        except Exception:  # the model still takes ids, and the report shows that no text is tokenised
            return None
    # RoBERTa and its like count positions from after the padding's.
    padding = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)
    positions = getattr(model.config, "max_position_embeddings", LONGEST_TEXT) - (0 if padding is None else padding + 1)
    return {"tokenizer": document, "longest": min(own.model_max_length, positions), "pad_id": own.pad_token_id or 0}


def _text(model: Any) -> Tensors:
    """One row is padded, so that no shortcut for a full mask is exported."""
    ids = torch.arange(BATCH * LENGTH).reshape(BATCH, LENGTH) % 5 + 3
    mask = (torch.arange(LENGTH) < torch.tensor([[LENGTH], [LENGTH - 2]])).long()
    has_types = getattr(model.config, "type_vocab_size", 0) > 1
    return {
        "input_ids": ids,
        "attention_mask": mask,
        **({"token_type_ids": torch.zeros_like(ids)} if has_types else {}),
    }
