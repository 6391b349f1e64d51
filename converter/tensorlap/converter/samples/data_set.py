"""All of the user's samples, each read only when it is asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tensorlap.converter.arrays import Array, Feed

Item = tuple[str, Callable[[], Array]]  # where a sample is from, and how to get it


@dataclass(frozen=True)
class DataSet:
    columns: Mapping[str, Sequence[Item]] = field(default_factory=dict)  # by input, all of one length
    truths: Sequence[Array] = ()  # each sample's right answer, or else none: numbers, or a class's name

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def title(self, index: int) -> str:
        return next(iter(self.columns.values()))[index][0]

    def feed(self, index: int) -> Feed:
        return {name: items[index][1]() for name, items in self.columns.items()}
