"""Fetch `hf:OWNER/NAME` into the Hugging Face cache."""

import logging
import os
from pathlib import Path

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.sources.hugging_face import importer
from tensorlap.converter.sources.pytorch.installation import HUGGING_FACE, require_pytorch

PREFIX = "hf:"
MODULE_FOLDERS = "[0-9]_*/"  # of sentence-transformers, as in 1_Pooling
SETTINGS = [
    *(
        importer.CONFIG,
        importer.GENERATION_CONFIG,
        importer.MODULES,
        importer.SENTENCE_CONFIG,
        *importer.PROCESSOR_FILES,
        *importer.TOKENIZER_FILES,
    ),
    *("sentence_*_config.json", f"{MODULE_FOLDERS}*.json", "*.index.json", "*.py"),
]


def download(source: str) -> Path:
    """`@REVISION` may follow the name."""
    require_pytorch(HUGGING_FACE)
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    import huggingface_hub

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    name, _, revision = source.removeprefix(PREFIX).partition("@")
    try:
        for weights in (importer.SAFE_WEIGHTS, importer.PICKLED_WEIGHTS):
            wanted = [*SETTINGS, weights, MODULE_FOLDERS + weights]
            folder = Path(huggingface_hub.snapshot_download(name, revision=revision or None, allow_patterns=wanted))
            if any(folder.glob(weights)):
                return folder
    except Exception as error:  # those of its HTTP client too
        raise ConversionError(
            f"{name} cannot be fetched from the Hugging Face hub: {summary_of(error, 160)}. "
            "Check its name and the network. For a private model, run `hf auth login`."
        ) from error
    raise ConversionError(f"{name} has no PyTorch weights. If it has an ONNX file, download that and give its path.")
