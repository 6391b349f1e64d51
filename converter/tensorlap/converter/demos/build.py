from pathlib import Path

import keras

from tensorlap.converter.demos.demo import Announce
from tensorlap.converter.demos.shapes import shapes
from tensorlap.converter.demos.untrained import mobilenet_v2, transformer
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.pipeline import run_pipeline

BUILDERS = {"shapes": shapes, "mobilenet_v2": mobilenet_v2, "transformer": transformer}


def build_demo(name: str, out: Path, announce: Announce) -> None:
    keras.utils.set_random_seed(0)
    demo = BUILDERS[name](announce)
    run_pipeline(
        demo.model,
        out,
        LoadOptions(),
        name=name,
        device="auto",
        announce=announce,
        description=demo.description,
        labels=demo.labels,
        feeds=demo.feeds,
    )
