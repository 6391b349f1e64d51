"""The tokenizer.json that lies beside an exported text model, for a task that the user has named."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.text_files import read_text
from tensorlap.converter.sources.hugging_face.importer import CONFIG, read_config
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.pytorch.installation import require_pytorch
from tensorlap.converter.sources.shared.tokenizer_json import longest_of, tokenizers_of

# These count positions from after the padding's.
SKIP_POSITIONS = {"roberta", "xlm-roberta", "camembert", "mpnet"}


def with_tokenizer_beside(model: LoadedModel, path: Path) -> LoadedModel:
    """On the hub, an ONNX file is in a folder `onnx` below its tokenizer."""
    folder = path.parent.parent if path.absolute().parent.name == "onnx" else path.parent
    folder = path.parent if (path.parent / "tokenizer.json").is_file() else folder
    if "input_ids" not in model.pinnable or not (folder / "tokenizer.json").is_file():
        return model
    return replace(model, tokenizers=partial(tokenizers_of, _settings_in(folder)))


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
