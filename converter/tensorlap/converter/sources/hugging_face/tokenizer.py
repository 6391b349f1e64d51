"""A model's tokenizer, as transformers completes tokenizer.json from the other files."""

import json
import shutil
from pathlib import Path
from typing import Any

import transformers

from tensorlap.common.errors import TENSORS_ALONE, ConversionError, summary_of
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.sources.hugging_face.importer import (
    CONFIG,
    TOKENIZER_FILES,
    VOCABULARIES,
    read_config,
)
from tensorlap.converter.sources.shared.tokenizer_json import longest_of


def load_tokenizer(folder: Path) -> Any:
    """None if the folder has no vocabulary."""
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
            return transformers.AutoTokenizer.from_pretrained(copy, trust_remote_code=False)
        except Exception as error:
            raise ConversionError(
                f"The tokenizer in {folder} cannot be loaded: {summary_of(error)}. Save it again. {TENSORS_ALONE}"
            ) from error


def tokenizer_settings(tokenizer: Any, positions: int | None) -> dict[str, Any]:
    """`positions` is how many tokens the model has room for."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ConversionError(
            f"{type(tokenizer).__name__} is written in Python, and has no tokenizer.json for a browser. {TENSORS_ALONE}"
        )
    return {
        "tokenizer": json.loads(tokenizer.backend_tokenizer.to_str()),
        "longest": longest_of(tokenizer.model_max_length, positions),
        "truncation_side": tokenizer.truncation_side,
        "padding_side": tokenizer.padding_side,
        "pad_id": tokenizer.pad_token_id or 0,
        "has_types": "token_type_ids" in tokenizer.model_input_names,
        "mask_token": tokenizer.mask_token,
        "mask_id": tokenizer.mask_token_id,
    }


def positions_of(model: Any) -> int | None:
    positions = getattr(model.config, "max_position_embeddings", None)
    # RoBERTa and its like count positions from after the padding's.
    padding = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)
    return positions and positions - (0 if padding is None else padding + 1)
