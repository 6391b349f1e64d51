"""Every kind of non-maximum suppression → the one with a score threshold

The padded kind is padded here, since TF.js pads to no more than the number of boxes. The combined kind suppresses
each class of each image in a loop, and then keeps an image's best.
"""

import math
from collections.abc import Callable

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, is_one, known, reshaped, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def _kept(
    boxes: tf.Tensor, scores: tf.Tensor, most: tf.Tensor, overlap: tf.Tensor, least: tf.Tensor = -math.inf
) -> tf.Tensor:
    return tf.raw_ops.NonMaxSuppressionV3(
        boxes=boxes, scores=scores, max_output_size=most, iou_threshold=overlap, score_threshold=least
    )


def _padded(
    node: Node, boxes: tf.Tensor, scores: tf.Tensor, most: tf.Tensor, *thresholds: tf.Tensor
) -> list[tf.Tensor]:
    count = tf.size(kept := _kept(boxes, scores, most, *thresholds))
    return [tf.pad(kept, [[0, most - count]]) if node.attrs["pad_to_max_output_size"] else kept, count]


def _combined(
    node: Node, boxes: tf.Tensor, scores: tf.Tensor, per_class: tf.Tensor, total: tf.Tensor, *thresholds: tf.Tensor
) -> list[tf.Tensor]:
    (images, count, classes), own_boxes = sizes(scores), sizes(boxes)[2]
    most, places = known(per_class, "size per class"), known(total, "total size")
    places = tf.minimum(places, most * classes) if node.attrs["pad_per_class"] else places
    box_rows = reshaped(tf.transpose(boxes, [0, 2, 1, 3]), [images * own_boxes, count, 4])
    score_rows = reshaped(tf.transpose(scores, [0, 2, 1]), [images * classes, count])

    def row_of_boxes(row: tf.Tensor) -> tf.Tensor:
        return row if own_boxes is classes else row // (classes // own_boxes)

    def suppress(row: tf.Tensor) -> tf.Tensor:
        kept = _kept(tf.gather(box_rows, row_of_boxes(row)), tf.gather(score_rows, row), most, *thresholds)
        return tf.reshape(tf.pad(kept, [[0, most - tf.size(kept)]], constant_values=-1), [most])

    rows = tf.range(images * classes)
    kept = suppress(rows[0])[None] if is_one(images * classes) else tf.map_fn(suppress, rows)
    is_kept, kept = kept >= 0, tf.maximum(kept, 0)
    found = tf.gather(tf.reshape(box_rows, [-1, 4]), kept + row_of_boxes(rows)[:, None] * count)
    found = tf.clip_by_value(found, 0, 1) if node.attrs["clip_boxes"] else found
    kept_scores = tf.where(is_kept, tf.gather(score_rows, kept, batch_dims=1), -math.inf)

    candidates = classes * most
    best, order = tf.math.top_k(reshaped(kept_scores, [images, candidates]), tf.minimum(places, candidates))
    valid = tf.minimum(tf.reduce_sum(reshaped(tf.cast(is_kept, tf.int32), [images, candidates]), 1), places)
    is_valid = tf.range(sizes(order)[1]) < valid[:, None]
    spare = [[0, 0], [0, places - sizes(order)[1]]]
    best_boxes = tf.gather(reshaped(found, [images, candidates, 4]), order, batch_dims=1)
    return [
        tf.pad(tf.where(is_valid[:, :, None], best_boxes, 0), [*spare, [0, 0]]),
        tf.pad(tf.where(is_valid, best, 0), spare),
        tf.pad(tf.where(is_valid, tf.cast(order // most, tf.float32), 0), spare),
        valid,
    ]


FORMULAS: dict[str, Callable[..., tf.Tensor | list[tf.Tensor]]] = {
    "CombinedNonMaxSuppression": _combined,
    "NonMaxSuppression": lambda node, boxes, scores, most: _kept(boxes, scores, most, node.attrs["iou_threshold"]),
    "NonMaxSuppressionV2": lambda _, *inputs: _kept(*inputs),
    "NonMaxSuppressionV4": _padded,
}


@rewrite(Op(FORMULAS, ...))
def lower_suppression(found: Match) -> list[Value]:
    return emit_for(found.node, lambda *inputs: FORMULAS[found.node.op](found.node, *inputs))
