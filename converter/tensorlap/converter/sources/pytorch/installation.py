"""PyTorch is an extra, because it is large."""

import importlib
import importlib.util
import json
import os
import subprocess
import sys

from tensorlap.common.errors import ConversionError

WORKER = "tensorlap.converter.torch_worker"
INSTALLER = "TENSORLAP_PYTORCH_INSTALLER"  # a command, as JSON; `npm start` sets it
PYTORCH, HUGGING_FACE = ("torch", "onnxscript"), ("torch", "onnxscript", "transformers", "huggingface_hub")


def require_pytorch(packages: tuple[str, ...] = PYTORCH) -> None:
    def missing() -> list[str]:
        importlib.invalidate_caches()
        return [name for name in packages if importlib.util.find_spec(name) is None]

    if missing() and (installer := os.environ.get(INSTALLER)):
        subprocess.run(json.loads(installer), stdout=sys.__stderr__, check=False)
    if names := missing():
        raise ConversionError(
            f"This model needs packages that are not installed: {', '.join(names)}. "
            "Install the extra tensorlap[pytorch], with pip install '.[pytorch]' in a clone."
        )
