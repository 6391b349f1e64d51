"""How to read a source: the choices that `convert` and `inspect` share. Needs no TensorFlow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tensorlap.converter.errors import ConversionError


@dataclass(frozen=True)
class LoadOptions:
    signature: str | None = None
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    shapes: Mapping[str, Sequence[int | None]] = field(default_factory=dict)  # "" names a model's only input
    imports: Sequence[str] = ()
    trust: bool = False

    def __post_init__(self) -> None:
        for name in ("inputs", "outputs", "imports"):
            if isinstance(value := getattr(self, name), str):
                raise ConversionError(f"{name} is {value!r}. Give a list, as in [{value!r}].")
        for name, shape in self.shapes.items():
            if not all(size is None or (isinstance(size, int) and 0 < size < 2**31) for size in shape):
                raise ConversionError(f"The shape of {name or 'the input'} is {list(shape)}. Give sizes above 0.")
