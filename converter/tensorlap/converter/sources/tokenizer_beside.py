"""The tokenizer.json and config.json that lie beside an exported text model, for a task that they or the user name."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tensorlap.bundle.names import Activation, TaskName
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.text_files import read_text
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.sources.hugging_face.importer import CONFIG, read_config
from tensorlap.converter.sources.mean_of_tokens import with_mean_of_tokens
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.pytorch.installation import require_pytorch
from tensorlap.converter.sources.shared.tokenizer_json import longest_of, tokenizers_of

# These count positions from after the padding's.
SKIP_POSITIONS = {"roberta", "xlm-roberta", "camembert", "mpnet"}
# By the end of the name of the model's class.
TASKS: dict[str, TaskName] = {
    "ForSequenceClassification": "text-classification",
    "ForTokenClassification": "token-classification",
    "ForQuestionAnswering": "question-answering",
    "ForMaskedLM": "fill-mask",
    **dict.fromkeys(("BertModel", "RobertaModel", "MPNetModel"), "feature-extraction"),
}
ACTIVATIONS: dict[str, Activation] = {"multi_label_classification": "sigmoid", "regression": "none"}


def with_tokenizer_beside(model: LoadedModel, path: Path, task: TaskName | None) -> LoadedModel:
    """On the hub, an ONNX file is in a folder `onnx` below its tokenizer."""
    folder = path.parent.parent if path.absolute().parent.name == "onnx" else path.parent
    folder = path.parent if (path.parent / "tokenizer.json").is_file() else folder
    if "input_ids" not in model.pinnable or not (folder / "tokenizer.json").is_file():
        return model
    config = read_config(folder / CONFIG)
    architecture = "".join(config.get("architectures") or ())
    if (task := task or next((name for end, name in TASKS.items() if architecture.endswith(end)), None)) is None:
        return model
    head = replace(_head_in(config, task), task=task)
    if task == "feature-extraction":
        model, head = with_mean_of_tokens(model, head, folder)
    return replace(model, tokenizers=partial(tokenizers_of, _settings_in(folder)), settings=head.over(model.settings))


def _head_in(config: dict[str, Any], task: TaskName) -> SampleOptions:
    by_id = config.get("id2label")
    if not task.endswith("classification"):
        return SampleOptions()
    is_named = isinstance(by_id, dict) and not all(str(name).startswith("LABEL_") for name in by_id.values())
    return SampleOptions(
        labels=[by_id.get(str(number)) for number in range(len(by_id))] if by_id and is_named else None,
        activation=ACTIVATIONS.get(str(config.get("problem_type"))) if task == "text-classification" else None,
    )


def _settings_in(folder: Path) -> dict[str, Any]:
    require_pytorch(("tokenizers",))
    import tokenizers

    try:
        own = tokenizers.Tokenizer.from_str(read_text(folder / "tokenizer.json"))
    except Exception as error:  # its errors have no class
        raise ConversionError(
            f"{folder / 'tokenizer.json'} is not a tokenizer: {summary_of(error)}. Save it again."
        ) from error
    settings, config = read_config(folder / "tokenizer_config.json"), read_config(folder / CONFIG)
    pad, mask = (
        token.get("content") if isinstance(token := settings.get(key), dict) else token
        for key in ("pad_token", "mask_token")
    )
    positions = config.get("max_position_embeddings")
    return {
        "tokenizer": json.loads(own.to_str()),
        "longest": longest_of(
            settings.get("model_max_length"), positions and positions - 2 * (config.get("model_type") in SKIP_POSITIONS)
        ),
        "truncation_side": settings.get("truncation_side", "right"),
        "padding_side": settings.get("padding_side", "right"),
        "pad_id": (pad and own.token_to_id(pad)) or 0,
        "has_types": config.get("type_vocab_size", 2) > 1,
        "mask_token": mask,
        "mask_id": mask and own.token_to_id(mask),
    }
