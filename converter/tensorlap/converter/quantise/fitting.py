"""Find a matrix's scales and codes, so that its layer's output changes as little as it can.

Factors. A few of an input's channels are often far larger than the rest, and rounding that input then leaves the rest
few levels. Scaling those channels down, and their weights up, shares the trouble out, as SmoothQuant does (Xiao et al.,
2023).

Scales. Clipping a few large weights makes the steps finer for all the others. Several amounts of it are tried, and each
channel's error counts by how large that channel's input is, which is the idea of AWQ (Lin et al., 2023).

Codes. Inputs are correlated, so one channel's rounding error can partly be made up for by those that are rounded after
it, as in GPTQ (Frantar et al., 2022). With H the mean of xᵀx, factored as (I + U) D (I + U)ᵀ with U above the diagonal:

    rounded[k] = round(w[k] + Σ over j < k of U[j, k] × (w[j] - rounded[j]))
"""

from dataclasses import replace

import numpy as np
from scipy import linalg

from tensorlap.converter.arrays import Array
from tensorlap.converter.quantise.matrices import CODES, PANEL, IntegerKind, IntegerMatrix, padded, storable

INT4_BLOCK = 32
CLIPPINGS: dict[IntegerKind, tuple[float, ...]] = {
    "int8": (1, 0.95, 0.9),
    "int4": (1.03, 1, 0.97, 0.94, 0.91, 0.88, 0.84),
}
LEAST_SCALE = 1e-30
LEAST_CHANNEL = 0.1  # of the mean size, so that a channel that the samples leave idle gets no huge factor
VALUES_AT_ONCE = 2**17  # stay in a cache while each clipping is tried
CHANNELS_AT_ONCE = 128
# Added to H's diagonal, as shares of it. The second grows as the rows get fewer, so that codes do not fit their noise.
DAMPING, DAMPING_WITHOUT_ROWS = 0.02, 0.25
LONGEST_COMPENSATED = 2**13  # H grows with the square of the depth


def smoothly_fitted(matrix: Array, rows: Array) -> IntegerMatrix:
    """In int8, with factors."""
    inputs = np.mean(np.square(np.square(rows / (np.abs(rows).max() or 1))), (0, 1)) ** 0.25  # between rms and peak
    weights = np.sqrt(np.square(matrix / (np.abs(matrix).max() or 1)).mean((0, 2)))
    if not inputs.any() or not weights.any():
        return fitted(matrix, "int8", rows)
    inputs, weights = (sizes / sizes.mean() + LEAST_CHANNEL for sizes in (inputs, weights))
    factors = np.sqrt(weights / inputs).astype(np.float32)
    return replace(fitted(matrix / factors[:, None], "int8", rows * factors), factors=factors)


def fitted(matrix: Array, kind: IntegerKind, rows: Array | None = None) -> IntegerMatrix:
    """`matrix` is [taps, channels, columns], and `rows` are some of its layer's inputs, as [rows, taps, channels]."""
    taps, channels, columns = matrix.shape
    block = padded(channels, PANEL) if kind == "int8" else min(INT4_BLOCK, padded(channels, PANEL))
    inputs = None if rows is None or not rows.any() else _normalised(rows.reshape(len(rows), -1))
    importance = np.ones(taps * channels, np.float32) if inputs is None else np.square(inputs).mean(0)
    importance = (importance / importance.mean() + DAMPING_WITHOUT_ROWS).reshape(taps, channels, 1)

    def in_groups(x: Array) -> Array:
        """As [groups, the weights that share a scale, columns]."""
        if kind == "int8":
            return x.reshape(1, taps * channels, -1)
        return np.pad(x, [(0, 0), (0, -channels % block), (0, 0)]).reshape(-1, block, x.shape[-1])

    step = max(VALUES_AT_ONCE // (taps * channels), PANEL)
    parts = [
        _best_scales(in_groups(matrix[..., start : start + step]), in_groups(importance), kind)
        for start in range(0, columns, step)
    ]
    scales, zeros = (np.concatenate(each, -1)[:, 0] for each in zip(*parts, strict=True))
    blocks = -(-channels // block)
    groups = (np.arange(taps)[:, None] * blocks + np.arange(channels) // block).ravel() * (kind == "int4")
    weights = matrix.reshape(taps * channels, columns)
    if inputs is None or len(weights) > LONGEST_COMPENSATED:
        codes = np.array(
            [_codes(row, scales[at], zeros[at], kind) for row, at in zip(weights, groups, strict=True)], np.int8
        )
    else:
        codes = _compensated(weights, inputs, scales, zeros, groups, kind)
    shape = (1, 1, columns) if kind == "int8" else (taps, blocks, columns)
    return IntegerMatrix(kind, codes.reshape(matrix.shape), scales.reshape(shape), zeros.reshape(shape), block)


def _normalised(rows: Array) -> Array:
    """A few rows of huge values, as a text's first token has, would otherwise be all that is fitted."""
    scaled = rows / np.abs(rows).max()
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    return np.asarray(scaled / np.maximum(lengths, np.median(lengths[lengths > 0])), np.float32)


def _codes(weights: Array, scales: Array | float, zeros: Array, kind: IntegerKind) -> Array:
    return np.asarray((np.rint(weights / scales) + zeros).clip(*CODES[kind]))


def _best_scales(groups: Array, importance: Array, kind: IntegerKind) -> tuple[Array, Array]:
    """With their zeros. int8 is symmetric, which saves its kernels a step."""
    lowest, highest = np.minimum(groups.min(1, keepdims=True), 0), np.maximum(groups.max(1, keepdims=True), 0)
    top = CODES[kind][1]
    widest = np.maximum((np.maximum(highest, -lowest) if kind == "int8" else highest - lowest) / top, LEAST_SCALE)
    zeros = np.zeros_like(widest) if kind == "int8" else np.rint(-lowest / widest)
    units = groups / widest
    scales, gains = [], []
    for clipping in CLIPPINGS[kind]:
        levels = _codes(units, clipping, zeros, kind) - zeros
        # For these codes the best scale is a ratio of two sums, and the error falls as `gains` rises.
        weighted = importance * levels
        along, length = (np.einsum("gwc,gwc->gc", weighted, each)[:, None] for each in (units, levels))
        scales.append(np.where(length > 0, along / np.maximum(length, LEAST_SCALE), 1))
        gains.append(along * scales[-1])
    best = np.take_along_axis(np.array(scales), np.argmax(gains, 0)[None], 0)[0]
    return storable(widest * best, kind), zeros


def _compensated(weights: Array, inputs: Array, scales: Array, zeros: Array, groups: Array, kind: IntegerKind) -> Array:
    """`groups` has each channel's row of `scales` and `zeros`."""
    depth = len(weights)
    # The channels with the largest inputs go first, while there are most others left to make up for them.
    order = np.argsort(-np.square(inputs).sum(0), kind="stable")
    backwards = inputs.take(order[::-1], 1)
    moments = backwards.T @ backwards
    diagonal = np.diagonal(moments)
    damping = DAMPING + DAMPING_WITHOUT_ROWS * min(depth / len(inputs), 4)
    np.fill_diagonal(moments, diagonal + damping * (diagonal + np.median(diagonal) + DAMPING * diagonal.mean()) / 2)
    factor = linalg.cholesky(moments, lower=True, overwrite_a=True, check_finite=False)[::-1, ::-1]
    feedback = np.ascontiguousarray((factor / np.diagonal(factor)).T)  # U, transposed

    ordered = weights[order]
    codes, errors = np.empty(weights.shape, np.int8), np.empty_like(ordered)
    for start in range(0, depth, CHANNELS_AT_ONCE):
        end = min(start + CHANNELS_AT_ONCE, depth)
        targets = ordered[start:end] + feedback[start:end, :start] @ errors[:start]
        for place, channel in enumerate(order[start:end], start):
            scale, zero = scales[groups[channel]], zeros[groups[channel]]
            target = targets[place - start] + feedback[place, start:place] @ errors[start:place]
            codes[channel] = found = _codes(target, scale, zero, kind)
            errors[place] = ordered[place] - (found - zero) * scale
    return codes
