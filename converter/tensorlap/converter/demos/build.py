from pathlib import Path

import keras

from tensorlap.common.progress import Announce
from tensorlap.converter.demos.shapes import shapes
from tensorlap.converter.demos.untrained import mobilenet_v2, transformer
from tensorlap.converter.options import ConvertOptions, SampleOptions
from tensorlap.converter.pipeline import run_pipeline

BUILDERS = {"shapes": shapes, "mobilenet_v2": mobilenet_v2, "transformer": transformer}


def build_demo(name: str, out: Path, announce: Announce) -> None:
    keras.utils.set_random_seed(0)
    demo = BUILDERS[name](announce)
    samples = SampleOptions([] if demo.samples is None else [("", demo.samples)], demo.labels)
    run_pipeline(demo.model, ConvertOptions(out, name, samples=samples, description=demo.description), announce)
