"""The libraries that run a bundle in the browser. Each has a row here, and a folder in web/src/runtimes/.

`npm run generate` gives the page this table.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tensorlap.server.records.backends import BACKEND_TITLES, BACKENDS, Backend

Runtime = Literal["tfjs", "tensorlap"]


@dataclass(frozen=True)
class RuntimeTraits:
    title: str
    backends: tuple[Backend, ...]
    settings: tuple[str, ...]  # the fields of a recipe that it follows


RUNTIMES: dict[Runtime, RuntimeTraits] = {
    "tfjs": RuntimeTraits("TF.js", BACKENDS, ("flags", "precompile", "readback", "threads", "chain")),
    "tensorlap": RuntimeTraits("tensorlap", ("webgpu", "webgl", "wasm"), ("tiling", "half", "threads")),
}
# What a link, file or run means if it names no runtime. A command means the one that a package uses.
DEFAULT_RUNTIME: Runtime = "tfjs"


class Pair(NamedTuple):
    """A runtime on a backend. The default runtime goes without saying."""

    runtime: Runtime
    backend: Backend

    def __str__(self) -> str:
        return self.backend if self.runtime == DEFAULT_RUNTIME else f"{self.runtime}.{self.backend}"

    @property
    def title(self) -> str:
        return f"{title_prefix(self.runtime)}{BACKEND_TITLES[self.backend]}"

    @property
    def place(self) -> tuple[int, int]:
        """In a report, where the runtimes of one backend stand together."""
        return BACKENDS.index(self.backend), list(RUNTIMES).index(self.runtime)


def title_prefix(runtime: Runtime) -> str:
    return "" if runtime == DEFAULT_RUNTIME else f"{RUNTIMES[runtime].title} "


def pairs_of(runtimes: Iterable[Runtime], backends: Sequence[Backend]) -> list[Pair]:
    """Each runtime on each of these backends that it has."""
    return [Pair(name, each) for name in runtimes for each in RUNTIMES[name].backends if each in backends]


def shipped_pairs(backends: Sequence[Backend]) -> list[Pair]:
    """Our runtime on the backends that it has, and TF.js on the others. TF.js also takes a model that ours declines."""
    return [Pair("tensorlap" if each in RUNTIMES["tensorlap"].backends else "tfjs", each) for each in backends]
