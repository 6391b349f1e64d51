"""The time from a .keras file to a TF.js model, by the official route and by ours. Imports are not counted.

    .venv-tensorflowjs/bin/python -m benchmarks.converting [MODEL ...]

The official route loads the file, exports a SavedModel and converts that. Ours includes its checks.
"""

import os
import subprocess
import sys
import tempfile
from statistics import median

from benchmarks.models import build

ROUNDS = 3
TIMED = "import sys, time, keras\n{0}\nbegan = time.perf_counter()\n{1}\nprint('\\n', time.perf_counter() - began)"
ROUTES = {
    "official": TIMED.format(
        "from tensorflowjs.converters import convert",
        "keras.saving.load_model('model.keras').export('saved'); convert(['saved', 'official'])",
    ),
    "tensorlap": TIMED.format(
        "import tensorlap.converter.pipeline; from tensorlap.converter import convert", "convert('model.keras', 'ours')"
    ),
}


def seconds(program: str, folder: str) -> float:
    quiet = {**os.environ, "TFDF_DISABLE_WELCOME_MESSAGE": "1"}
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, env=quiet, capture_output=True, check=True)
    return float(done.stdout.split()[-1])


def main(names: list[str]) -> None:
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            build(name).save(f"{folder}/model.keras")
            rounds = [[seconds(program, folder) for program in ROUTES.values()] for _ in range(ROUNDS)]
        official, ours = map(median, zip(*rounds, strict=True))
        print(f"{name}: official {official:.1f} s, ours {ours:.1f} s, {official / ours:.1f} times as fast", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["resnet50", "densenet121"])
