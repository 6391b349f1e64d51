from collections.abc import Callable
from dataclasses import dataclass, field

import keras

from tensorlap.converter.load.model import Feed

Announce = Callable[[str], None]


@dataclass(frozen=True)
class Demo:
    model: keras.Model
    description: str
    labels: list[str] | None = None
    feeds: list[Feed] = field(default_factory=list)
