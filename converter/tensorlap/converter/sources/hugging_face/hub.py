"""Fetch `hf:OWNER/NAME` into the Hugging Face cache."""

import glob
import logging
import os
from pathlib import Path

from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.converter.sources.hugging_face import importer
from tensorlap.converter.sources.pytorch.installation import HUGGING_FACE, require_pytorch

PREFIX = "hf:"
USUAL_ONNX = ("model.onnx", "onnx/model.onnx")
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
    """Its folder, or else an ONNX file in that. A file's path may follow the name, and `@REVISION` either."""
    require_pytorch(HUGGING_FACE)
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    import huggingface_hub

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    address, _, revision = source.removeprefix(PREFIX).partition("@")
    name, file = "/".join(address.split("/")[:2]), "/".join(address.split("/")[2:])

    def fetched(*patterns: str) -> Path:
        wanted = [*SETTINGS, *patterns]
        return Path(huggingface_hub.snapshot_download(name, revision=revision or None, allow_patterns=wanted))

    try:
        for weights in () if file else (importer.SAFE_WEIGHTS, importer.PICKLED_WEIGHTS):
            if any((folder := fetched(weights, MODULE_FOLDERS + weights)).glob(weights)):
                return folder
        files = [x for x in huggingface_hub.list_repo_files(name, revision=revision or None) if x.endswith(".onnx")]
        usual = files if len(files) == 1 else [each for each in files if each in USUAL_ONNX]
        if (chosen := file or next(iter(usual), "")) in files:
            return fetched(f"{glob.escape(chosen)}*") / chosen  # with its external data
    except Exception as error:  # those of its HTTP client too
        raise ConversionError(
            f"{name} cannot be fetched from the Hugging Face hub: {summary_of(error, 160)}. "
            "Check its name and the network. For a private model, run `hf auth login`."
        ) from error
    if not files:
        raise ConversionError(f"{name} has no {file or 'PyTorch weights'}, and no ONNX file. Check its name.")
    raise ConversionError(f"{name} has the ONNX files {first_few(files)}. Choose one, as in {PREFIX}{name}/{files[0]}.")
