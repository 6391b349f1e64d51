"""What each pass for speed gains: the steady time without it, as a multiple of that with all of them.

python -m benchmarks.passes [BACKEND ...]
"""

import sys
import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import sync_playwright

from benchmarks.models import build, example
from benchmarks.stage import race, stage
from scripts.walk.stock import chromium
from tensorlap.converter import convert
from tensorlap.converter.graph.rewrite import Repeat, Steps
from tensorlap.converter.passes.order import OPTIMISE
from tensorlap.converter.targets import lowering
from tensorlap.converter.targets.table import TARGETS

# For a model that has what they look for: passes to leave out, a few together where they make one change.
TRIED = {
    "mobilenet_v3": [
        "fold_scale_after",
        "fuse_bias fuse_activation",
        "fold_padding",
        "product_for_mean",
        "shorten_hard_swish fuse_scale",
    ],
    "resnet50": ["lift_strides merge_branches"],
    "transformer": [
        "flatten_matmul",
        "shorten_gelu",
        "shorten_variance scale_last",
        "cancel_transposes resolve_reshape",
    ],
    "lstm": ["hoist_projection", "unroll_loop", "unroll_loop merge_counters"],
}


def without(steps: Steps, names: Collection[str]) -> Steps:
    return tuple(
        Repeat(without(tuple(step.passes), names), without(tuple(step.then), names))
        if isinstance(step, Repeat)
        else step
        for step in steps
        if getattr(getattr(step, "replace", step), "__name__", None) not in names
    )


def main(backends: list[str]) -> None:
    target = TARGETS["tensorlap", "graph"]
    print("| Model | Left out |", " | ".join(backends), "|")
    for name, groups in TRIED.items():
        model = build(name)
        with tempfile.TemporaryDirectory() as scratch:
            for number, group in enumerate(["", *groups]):
                passes = replace(target.passes, optimise=without(target.passes.optimise, group.split()))
                with (
                    patch.dict(TARGETS, {("tensorlap", "graph"): replace(target, passes=passes)}),
                    patch.object(lowering, "OPTIMISE", without(OPTIMISE, group.split())),
                ):
                    convert(model, Path(scratch, str(number)))
            convert(model, Path(scratch, "none"), optimize=False)
            urls = [f"/models/{folder}/model.json" for folder in [*range(len(groups) + 1), "none"]]
            with stage(Path(scratch)) as address, sync_playwright() as playwright, chromium(playwright) as browser:
                found = [
                    race(browser, address, example(model), runtime="tfjs", backend=each, urls=urls, rounds=9, ms=5000)
                    for each in backends
                ]
        for number, group in enumerate([*groups, "all"], 1):
            ratios = [f"{times[number]['steady'] / times[0]['steady']:.2f}" for times in found]
            print(f"| {name} | {group.replace(' ', ', ')} |", " | ".join(ratios), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["wasm", "webgl"])
