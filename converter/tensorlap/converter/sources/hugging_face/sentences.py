"""Models of sentence-transformers: an encoder with the modules of `modules.json` after it, or a cross-encoder."""

from pathlib import Path
from typing import Any

import torch

from tensorlap.bundle.names import Activation
from tensorlap.common.errors import TENSORS_ALONE, ConversionError, summary_of
from tensorlap.converter.sources.hugging_face.importer import is_cross_encoder, modules_in
from tensorlap.converter.sources.pytorch.installation import require_pytorch

# Those that are plain arithmetic on the encoder's output, and so can go into the graph.
MODULES = ("Pooling", "Dense", "Normalize", "LayerNorm", "Dropout")


def load_sentence_model(folder: Path, trust: bool) -> Any:
    """None if the folder holds no such model."""
    modules, is_cross = modules_in(folder), is_cross_encoder(folder)
    if not modules and not is_cross:
        return None
    for place, module in enumerate(modules):
        kind = module["type"].rpartition(".")[2]
        if (kind, module["path"]) != ("Transformer", "") if place == 0 else is_cross or kind not in MODULES:
            raise ConversionError(f"modules.json has {kind}, which tensorlap cannot reproduce there. {TENSORS_ALONE}")
    require_pytorch(("sentence_transformers",))
    import sentence_transformers

    library: Any = sentence_transformers.CrossEncoder if is_cross else sentence_transformers.SentenceTransformer
    try:
        settings = {"local_files_only": True, "trust_remote_code": trust, "model_kwargs": {"dtype": torch.float32}}
        model = library(str(folder), device="cpu", **settings).eval()
    except Exception as error:
        raise ConversionError(
            f"sentence-transformers {sentence_transformers.__version__} cannot load {folder}: {summary_of(error)}. "
            "Save or download it again."
        ) from error
    if prompt_of(model) and (is_cross or not all(getattr(each, "include_prompt", True) for each in model)):
        setting = "default_prompt_name" if is_cross else "include_prompt to false"
        raise ConversionError(f"The model sets {setting}, which tensorlap cannot reproduce. {TENSORS_ALONE}")
    return model


def prompt_of(model: Any) -> str:
    return str(model.prompts.get(model.default_prompt_name) or "")


def activation_of(cross_encoder: Any) -> Activation:
    name = type(cross_encoder.activation_fn).__name__
    known: dict[str, Activation] = {"Identity": "none", "Sigmoid": "sigmoid", "Softmax": "softmax"}
    if name not in known:
        raise ConversionError(f"The model's activation_fn is {name}, which tensorlap cannot reproduce. {TENSORS_ALONE}")
    return known[name]


class SentenceHead(torch.nn.Module):  # type: ignore[misc]
    """From each token's vector to the sentence's. With no model it takes their mean, as sentence-transformers does."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.steps = torch.nn.ModuleList(list(model)[1:] if model else [])
        self.kept = model.truncate_dim if model else None

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        if not self.steps:
            weights = mask.unsqueeze(-1).to(tokens.dtype)
            return (tokens * weights).sum(1) / weights.sum(1).clamp(min=1e-9)
        features = {"token_embeddings": tokens, "attention_mask": mask}
        for step in self.steps:
            features = step(features)
        vector = features["sentence_embedding"]
        return vector[:, : self.kept] if self.kept else vector
