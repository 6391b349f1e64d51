"""Weights as small integers, which our runtime reads as they are stored. This is a stored format; see docs/bundles.md.

Every such weight is seen as [taps, channels, columns]. A column is one output of a layer, or one entry of a table. The
taps are a convolution's window, and anything else has one. Each tap's channels are cut into blocks, and the last block
is filled up with weights of zero. A weight's value is scale × (code - zero).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.arrays import Array

IntegerKind = Literal["int8", "int4"]
CODES: dict[IntegerKind, tuple[int, int]] = {"int8": (-128, 127), "int4": (0, 15)}  # the lowest and the highest
PANEL = 8  # columns that are stored together; a block's length is a multiple of this too
ZERO_BITS = np.uint32(15)  # of a scale's word in int4, where they hold the zero


@dataclass(frozen=True, eq=False)
class IntegerMatrix:
    kind: IntegerKind
    codes: Array  # int8, as [taps, channels, columns]
    scales: Array  # float32. In int8 they are [1, 1, columns], and in int4 [taps, blocks, columns]
    zeros: Array  # whole numbers in the same shape; in int4 they are codes
    block: int  # in int8 it matters only to a layer that rounds its input
    rounds: bool = False  # whether its layers round their input too, block by block, and so multiply integers
    factors: Array | None = None  # that its layers first multiply their input's channels by

    @property
    def values(self) -> Array:
        """What it stands for, with its factors taken in."""
        return self.levels if self.factors is None else self.levels * self.factors[:, None]

    @property
    def levels(self) -> Array:
        levels, scales = self.codes.astype(np.float32), storable(self.scales, self.kind)
        sharing = levels.shape[1] if self.kind == "int8" else self.block  # channels, that have one scale
        for number, start in enumerate(range(0, levels.shape[1], sharing)):
            levels[:, start : start + sharing] -= self.zeros[:, number, None]
            levels[:, start : start + sharing] *= scales[:, number, None]
        return levels

    @property
    def attributes(self) -> Json:
        """Of an op that reads it."""
        taps, channels, columns = self.codes.shape
        sizes = {"taps": taps, "channels": channels, "columns": columns, "block": self.block}
        return {"kind": self.kind, **sizes, "has_zeros": bool(self.zeros.any()), "rounds": self.rounds}

    @property
    def stored_bytes(self) -> int:
        taps, channels, columns = self.codes.shape
        blocks = taps * padded(channels, self.block) // self.block
        column = 8 + blocks * (4 + self.block) if self.kind == "int8" else blocks * (4 + self.block // 2)
        return int(padded(columns, PANEL) * column + (0 if self.factors is None else 4 * channels))

    def words(self) -> Array:
        """As [panels, words]."""
        taps, channels, columns = self.codes.shape
        codes = self._spread(self.zeros, padded(channels, self.block)).clip(*CODES[self.kind]).astype(np.int8)
        codes = np.broadcast_to(codes, (taps, padded(channels, self.block), columns)).copy()
        codes[:, :channels] = self.codes
        blocks = codes.reshape(-1, self.block, columns)
        if self.kind == "int8":
            head = np.concatenate([self.scales[0], self.zeros[0]]).astype("<f4").view("<u4")
            firsts = blocks.sum(1, keepdims=True, dtype=np.int32).astype("<f4").view("<u4")
            quads = blocks.reshape(len(blocks), -1, 4, columns)
        else:
            head = np.zeros((0, columns), "<u4")
            firsts = (storable(self.scales, self.kind).view("<u4") | self.zeros.astype("<u4")).reshape(-1, 1, columns)
            low, high = np.moveaxis(blocks.reshape(len(blocks), -1, 2, 4, columns), 2, 0)
            quads = low | high << 4
        packed = np.ascontiguousarray(quads.swapaxes(2, 3)).view("<u4")[..., 0]
        lines = np.concatenate([head, np.concatenate([firsts, packed], 1).reshape(-1, columns)])
        lines = np.pad(lines, [(0, 0), (0, -columns % PANEL)])
        return lines.reshape(len(lines), -1, PANEL).swapaxes(0, 1).reshape(-1, len(lines) * PANEL)

    def _spread(self, settings: Array, channels: int) -> Array:
        return settings if self.kind == "int8" else np.repeat(settings, self.block, 1)[:, :channels]


def padded(size: int, step: int) -> int:
    return size + -size % step


def storable(scales: Array, kind: IntegerKind) -> Array:
    """The nearest scales that the format holds."""
    exact = np.ascontiguousarray(scales, "<f4")
    return exact if kind == "int8" else ((exact.view("<u4") + np.uint32(8)) & ~ZERO_BITS).view("<f4")
