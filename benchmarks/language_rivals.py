"""A Llama in the formats of the rivals in language.py."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import gguf
import onnx
from onnxruntime.quantization import quantize_dynamic

from tensorlap.converter.arrays import Array


def kind_for(name: str, weight: Array, bits: int) -> Any:
    """As llama.cpp chooses. It keeps a table that is also the output layer in 8 bits."""
    return gguf.GGMLQuantizationType["F32" if weight.ndim == 1 else "Q8_0" if "embed" in name else f"Q{bits}_0"]


def write_gguf(model: Any, source: Path, path: Path, bits: int) -> None:
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    for setting, value in {
        "context_length": config.max_position_embeddings,
        "embedding_length": config.hidden_size,
        "block_count": config.num_hidden_layers,
        "feed_forward_length": config.intermediate_size,
        "head_count": config.num_attention_heads,
        "head_count_kv": config.num_key_value_heads,
        "rope_freq_base": config.rope_parameters["rope_theta"],
        "layer_norm_rms_eps": config.rms_norm_eps,
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "smollm",
    }.items():
        getattr(writer, f"add_{setting}")(value)
    tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
    ids, controls = tokenizer["model"]["vocab"], {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_token_list(tokens := sorted(ids, key=ids.get))
    writer.add_token_types([gguf.TokenType["CONTROL" if token in controls else "NORMAL"] for token in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in ((name, each.detach().numpy()) for name, each in model.named_parameters()):
        if "q_proj" in name or "k_proj" in name:  # llama.cpp's rotary embedding turns neighbours, and not halves
            weight = weight.reshape(-1, 2, config.head_dim // 2, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        kind = kind_for(name, weight, bits)
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weight, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()


def write_onnx(source: Path, folder: Path) -> None:
    """By ONNX Runtime's own builder, with its fused attention, and with logits for the last position alone."""
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-i", str(source), "-e", "cpu"]
    builder += ["-c", str(folder / "cache"), "--extra_options", "hf_token=false", "prune_lm_head=true"]
    for precision, name in {"int4": "onnx4", "fp32": "onnx32"}.items():
        subprocess.run([*builder, "-p", precision, "-o", folder / name], check=True, capture_output=True)
    (folder / "onnx8").mkdir()
    settings = {"use_external_data_format": True, "extra_options": {"DefaultTensorType": onnx.TensorProto.FLOAT}}
    quantize_dynamic(folder / "onnx32/model.onnx", folder / "onnx8/model.onnx", per_channel=True, **settings)
