from dataclasses import dataclass

import keras

from tensorlap.converter.arrays import Array


@dataclass(frozen=True)
class Demo:
    model: keras.Model
    description: str
    labels: list[str] | None = None
    samples: Array | None = None
