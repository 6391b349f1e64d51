"""The window that a convolution or pool slides over a tensor with its channels last."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, larger, same_padding, sizes
from tensorlap.converter.graph.rewrite import Decline

Margins = list[list[Size]]  # before and after each spatial axis


@dataclass
class Window:
    """By the names of ONNX's attributes."""

    kernel_shape: Sequence[int]
    strides: Sequence[int] = ()
    dilations: Sequence[int] = ()
    pads: Sequence[int] = ()
    auto_pad: str = "NOTSET"
    ceil_mode: int = 0

    def __post_init__(self) -> None:
        self.count = len(self.kernel_shape)
        if not 1 <= self.count <= 3:
            raise Decline(f"its window has {self.count} dimensions")
        self.strides, self.dilations = self.strides or [1] * self.count, self.dilations or [1] * self.count
        self.pads = self.pads or [0] * (2 * self.count)
        self.spans = [(size - 1) * rate + 1 for size, rate in zip(self.kernel_shape, self.dilations, strict=True)]

    def margins(self, x: tf.Tensor) -> Margins:
        if self.auto_pad.startswith("SAME"):
            return [pair if self.auto_pad == "SAME_UPPER" else pair[::-1] for pair in self._same(x)]
        return [list(pair) for pair in zip(self.pads[: self.count], self.pads[self.count :], strict=True)]

    def is_same(self, x: tf.Tensor) -> bool:
        """Whether TensorFlow's SAME pads it so."""
        if self.auto_pad == "SAME_UPPER":
            return True
        own, same, extra = (tf.nest.flatten(each) for each in (self.margins(x), self._same(x), self.overhang(x)))
        return not any(map(tf.is_tensor, [*own, *same, *extra])) and own == same and not any(extra)

    def overhang(self, x: tf.Tensor) -> Margins:
        """What `ceil_mode` adds for a last window that is cut short. None may start in the padding."""
        if not self.ceil_mode or self.auto_pad.startswith("SAME"):
            return [[0, 0]] * self.count
        extras = []
        for size, (before, after), span, stride in zip(
            sizes(x)[1:-1], self.margins(x), self.spans, self.strides, strict=True
        ):
            steps = -larger((span - size - before - after) // stride, -((size + before - 1) // stride))
            extras.append([0, larger(steps * stride + span - size - before - after, 0) if stride > 1 else 0])
        return extras

    def padded(self, x: tf.Tensor, filler: float = 0, overhang_filler: float | None = None) -> tf.Tensor:
        overhang = self.overhang(x)
        if overhang_filler is not None:
            return pad_spatial(pad_spatial(x, self.margins(x), filler), overhang, overhang_filler)
        both = [[before, after + extra] for (before, after), (_, extra) in zip(self.margins(x), overhang, strict=True)]
        return pad_spatial(x, both, filler)

    def taps(self, padded: tf.Tensor) -> Iterator[tf.Tensor]:
        """For each place in the window, the values that pass under it."""
        for place in itertools.product(*map(range, self.kernel_shape)):
            starts = [at * rate for at, rate in zip(place, self.dilations, strict=True)]
            picks = zip(starts, self.spans, self.strides, strict=True)
            yield padded[(slice(None), *(slice(start, start + 1 - span or None, step) for start, span, step in picks))]

    def slide(self, operation: str, x: tf.Tensor, padding: str, *kernel: tf.Tensor) -> tf.Tensor:
        """TensorFlow's `conv`, `max_pool` or `avg_pool`. One axis is taken as a row of pixels."""
        row = [1] * (self.count == 1)
        x, *kernels = [tf.expand_dims(x, 1), *(each[None] for each in kernel)] if row else [x, *kernel]
        window, strides, rates = ([1, *row, *each, 1] for each in (self.kernel_shape, self.strides, self.dilations))
        run = getattr(tf.nn, f"{operation}{max(self.count, 2)}d")
        y = run(x, *kernels, strides, padding, dilations=rates) if kernels else run(x, window, strides, padding)
        return tf.squeeze(y, 1) if row else y

    def _same(self, x: tf.Tensor) -> Margins:
        return [same_padding(*each) for each in zip(sizes(x)[1:-1], self.spans, self.strides, strict=True)]


def pad_spatial(x: tf.Tensor, margins: Margins, filler: float) -> tf.Tensor:
    is_idle = all(isinstance(size, int) and size == 0 for size in tf.nest.flatten(margins))
    return x if is_idle else tf.pad(x, [[0, 0], *margins, [0, 0]], constant_values=filler)
