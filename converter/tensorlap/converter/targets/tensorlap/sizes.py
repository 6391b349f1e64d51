"""Names and limits for the free sizes of a model's inputs, as far as its guards give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tensorlap.bundle.guards import Guard, Size, Step
from tensorlap.converter.graph.nodes import Value


@dataclass
class NamedSize:
    name: str
    least: int = 0
    most: int | None = None


def name_sizes(inputs: Mapping[str, Value], guards: Sequence[Guard]) -> dict[tuple[str, int], NamedSize]:
    """By input and axis. Sizes that must be equal are one, named after the first of them."""
    sizes = {
        (name, axis): NamedSize(f"{name}.shape[{axis}]")
        for name, value in inputs.items()
        for axis, size in enumerate(value.type.shape or ())
        if size is None
    }
    for guard in guards:
        match guard.holds:
            case Step(op="==", left=Size() as a, right=Size() as b) if {_axis(a), _axis(b)} <= sizes.keys():
                same = [axis for axis, size in sizes.items() if size in (sizes[_axis(a)], sizes[_axis(b)])]
                sizes |= dict.fromkeys(same, sizes[same[0]])
    for guard in guards:
        match guard.holds:
            case Step(op="<=", left=int(least), right=Size() as x) if size := sizes.get(_axis(x)):
                size.least = max(size.least, least)
            case Step(op="<=", left=Size() as x, right=int(most)) if size := sizes.get(_axis(x)):
                size.most = most if size.most is None else min(size.most, most)
            case Step(op="<=", left=Step(op="+", left=Size() as x, right=1), right=int(end)) if size := sizes.get(
                _axis(x)
            ):
                size.most = end - 1 if size.most is None else min(size.most, end - 1)
    return sizes


def _axis(size: Size) -> tuple[str, int]:
    return size.input, size.axis
