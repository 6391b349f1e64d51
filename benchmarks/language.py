"""SmolLM2-135M on our runtime, on wllama and on ONNX Runtime Web, on one WASM thread; and what 4 bits cost it.

npm run benchmark -- language [FOLDER]        # a folder keeps the models for the next run
"""

import copy
import inspect
import sys
import tempfile
import textwrap
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median
from typing import Any

import gguf
import torch
import transformers
from huggingface_hub import snapshot_download
from playwright.sync_api import Playwright, sync_playwright

from benchmarks.language_rivals import kind_for, write_gguf, write_onnx
from benchmarks.stage import HERE, ship, stage, trial_of
from scripts.walk.stock import chromium
from tensorlap.common.terminal import format_ms

NAME, ROUNDS = "HuggingFaceTB/SmolLM2-135M-Instruct", 3
PROMPT_TOKENS, NEW_TOKENS, JUDGED_TOKENS = 128, 64, 192
ENTRANTS = {
    f"{title}, {bits} bits": {"entrant": entrant, "bits": bits}
    for entrant, title in {"ours": "Ours", "wllama": "wllama", "onnx": "ONNX Runtime Web"}.items()
    for bits in (4, 8)
}
# The converter fits the weights on none of these.
JUDGED = [
    topics["exceptions"],
    topics["objects"],
    (HERE.parent / "LICENSE").read_text(encoding="utf-8")[4000:],
    (HERE.parent / "docs/tutorial.md").read_text(encoding="utf-8"),
    inspect.getsource(textwrap.shorten) + inspect.getsource(textwrap.indent),
]


def prepare(model: Any, source: Path, folder: Path) -> None:
    for bits in (4, 8):
        if not (folder / f"ours{bits}").exists():
            ship(NAME, folder / f"ours{bits}", f"int{bits}")
        if not (path := folder / f"model{bits}.gguf").exists():
            write_gguf(model, source, path, bits)
    if not (folder / "onnx8").exists():
        write_onnx(source, folder)


def race(playwright: Playwright, address: str, model: Any, tokenizer: Any) -> None:
    """It counts upwards, which no rounding leads astray, so every entrant must write Python's tokens."""
    ids = tokenizer(", ".join(map(str, range(10, 60))), return_tensors="pt").input_ids[:, :PROMPT_TOKENS]
    written = model.generate(ids, max_new_tokens=NEW_TOKENS, do_sample=False)[0, PROMPT_TOKENS:]
    given = {"prompt": tokenizer.decode(ids[0]), "ids": ids[0].tolist(), "count": NEW_TOKENS}
    given["cacheShape"] = [1, model.config.num_key_value_heads, 0, model.config.head_dim]
    trials: dict[str, list[dict[str, Any]]] = {title: [] for title in ENTRANTS}
    for number in range(ROUNDS):
        for title, entrant in list(ENTRANTS.items())[:: -1 if number % 2 else 1]:
            with chromium(playwright) as browser:
                trial = trial_of(browser, address, "language.js", "trial", given | entrant)
            if trial["pieces"] != written.tolist() and "".join(map(str, trial["pieces"])) != tokenizer.decode(written):
                raise SystemExit(f"{title} wrote {trial['pieces']}, and Python did not.")
            trials[title].append(trial)
    print("| Entrant | Load, and the first token | Prompt | Each token | Reading the weights once |")
    for title, taken in trials.items():
        figures = [median(trial.get(name, 0) for trial in taken) for name in ("first", "prompt", "token", "reading")]
        print("|", " | ".join([title, *(format_ms(ms) if ms else "" for ms in figures)]), "|", flush=True)


def divergences(playwright: Playwright, address: str, model: Any, tokenizer: Any, folder: Path) -> None:
    """Ours is measured in the browser, with its layers' inputs rounded. The rival's has only its weights rounded."""
    ids = torch.tensor([tokenizer(" ".join(text.split())).input_ids[:JUDGED_TOKENS] for text in JUDGED])
    rounded = copy.deepcopy(model)
    for name, weight in rounded.named_parameters():
        kind = kind_for(name, weight.numpy(), 4)
        weight.copy_(torch.tensor(gguf.dequantize(gguf.quantize(weight.numpy(), kind), kind)))
    original, theirs = (each(ids).logits.log_softmax(-1) for each in (model, rounded))
    original.numpy().tofile(folder / "original.bin")
    found = {
        "Q4_0": [
            (original.exp() * (original - theirs)).sum(-1).mean().item(),
            (original.argmax(-1) == theirs.argmax(-1)).float().mean().item(),
        ]
    }
    for bits in (4, 8):
        [model_file] = (folder / f"ours{bits}/model").glob("model-*.json")
        files = [path.name for path in model_file.parent.iterdir()]
        with chromium(playwright) as browser:
            request = {"bits": bits, "files": files, "texts": ids.tolist()}
            found[f"Ours, int{bits}"] = trial_of(browser, address, "language.js", "divergence", request)
    print("| Encoding | KL divergence | Top-1 agreement |")
    for title, (divergence, agreement) in found.items():
        print(f"| {title} | {divergence:.3f} | {agreement:.0%} |")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    hub_folder = Path(snapshot_download(NAME, allow_patterns=["*.json", "*.safetensors", "*.txt"]))
    llama = transformers.AutoModelForCausalLM.from_pretrained(hub_folder, dtype=torch.float32)
    own_tokenizer = transformers.AutoTokenizer.from_pretrained(hub_folder)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as started:
        (kept := Path(*sys.argv[1:2] or [scratch]).absolute()).mkdir(exist_ok=True)
        prepare(llama, hub_folder, kept)
        with stage(kept) as url:
            divergences(started, url, llama, own_tokenizer, kept)
            race(started, url, llama, own_tokenizer)
