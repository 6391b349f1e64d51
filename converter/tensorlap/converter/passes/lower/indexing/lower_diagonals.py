"""Diagonals and bands of matrices → a Gather at i · (columns + 1), or a Select by column - row."""

from collections.abc import Callable

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, elements, emit_for, known, larger, product, reshaped, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite


def _offset(k: tf.Tensor | None) -> int:
    offsets = {0} if k is None else set(tf.nest.flatten(known(k, "offset")))
    if len(offsets) > 1:
        raise Decline("it takes several diagonals at once")
    return int(offsets.pop())


def _distances(rows: Size, columns: Size) -> tf.Tensor:
    return tf.range(columns) - tf.range(rows)[:, None]


def _part(x: tf.Tensor, k: tf.Tensor | None = None, *_: tf.Tensor) -> tf.Tensor:
    *batch, rows, columns = sizes(x)
    top, left = max(-_offset(k), 0), max(_offset(k), 0)
    length = -larger(top - rows, left - columns)
    positions = tf.range(length) * (columns + 1) + (top * columns + left)
    return tf.gather(reshaped(x, [*batch, product([rows, columns])]), positions, axis=len(batch))


def _placed(background: tf.Tensor, diagonal: tf.Tensor, offset: int, rows: Size, columns: Size) -> tf.Tensor:
    *batch, length = sizes(diagonal)
    top = max(-offset, 0)
    by_row = tf.pad(diagonal, [*[[0, 0]] * len(batch), [top, rows - top - length]])
    return tf.where(tf.equal(_distances(rows, columns), offset), by_row[..., None], background)


def _set(x: tf.Tensor, diagonal: tf.Tensor, k: tf.Tensor | None = None) -> tf.Tensor:
    return _placed(x, diagonal, _offset(k), *sizes(x)[-2:])


def _matrix(diagonal: tf.Tensor, k: tf.Tensor | None = None, *rest: tf.Tensor) -> tf.Tensor:
    offset, length = _offset(k), sizes(diagonal)[-1]
    rows, columns = (elements(size)[0] for size in rest[:2]) if rest else (-1, -1)
    rows_open, columns_open = (isinstance(size, int) and size < 0 for size in (rows, columns))
    if rows_open:
        rows = length + (abs(offset) if columns_open else max(-offset, 0))
    if columns_open:
        columns = rows if rows_open else length + max(offset, 0)
    return _placed(rest[2] if rest else tf.zeros([], diagonal.dtype), diagonal, offset, rows, columns)


def _band(x: tf.Tensor, lower: tf.Tensor, upper: tf.Tensor) -> tf.Tensor:
    distances = _distances(*sizes(x)[-2:])
    below, above = tf.cast(lower, tf.int32), tf.cast(upper, tf.int32)
    inside = ((below < 0) | (distances >= -below)) & ((above < 0) | (distances <= above))
    return tf.where(inside, x, tf.zeros([], x.dtype))


def _tensor_diagonal(x: tf.Tensor) -> tf.Tensor:
    return reshaped(_matrix(tf.reshape(x, [-1])), sizes(x) * 2)


def _tensor_part(x: tf.Tensor) -> tf.Tensor:
    half = sizes(x)[: len(sizes(x)) // 2]
    return reshaped(_part(reshaped(x, [product(half)] * 2)), half)


FORMULAS: dict[str, Callable[..., tf.Tensor]] = {
    **dict.fromkeys(("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3"), _matrix),
    **dict.fromkeys(("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"), _part),
    **dict.fromkeys(("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"), _set),
    "Diag": _tensor_diagonal,
    "DiagPart": _tensor_part,
    "MatrixBandPart": _band,
}


@rewrite(Op(FORMULAS, ...))
def lower_diagonals(found: Match) -> list[Value]:
    return emit_for(found.node, FORMULAS[found.node.op])
