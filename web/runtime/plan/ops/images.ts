// Pooling and resizing.
import { at, sizeOf } from "../../arrays.js";
import { cast, contiguous, reshape } from "../build.js";
import { computed, dtypeOf } from "../tensor.js";
import { check, transpose } from "../views.js";
import { attr, type Op, type Ops } from "./op.js";
import { sizesOf } from "./shapes.js";
import { slide } from "./windows.js";

const pool =
  (isAverage: boolean): Op =>
  ([x], node) => {
    const { window, outputSpace } = slide(node, x.shape.slice(1, 3), attr(node, "ksize", []).slice(1));
    const shape = x.shape.toSpliced(1, 2, ...outputSpace);
    return computed("pool", [contiguous(x)], "float32", shape, { window, isAverage });
  };

const resize =
  (isNearest: boolean): Op =>
  ([x, size], node) => {
    const space = sizesOf(size);
    const rounds = attr(node, "align_corners", false);
    const shape = x.shape.toSpliced(1, 2, ...space);
    check(sizeOf(x.shape) || !sizeOf(shape), () => "its image is empty");
    const scales = space.map((length, axis) => {
      const ends = rounds && length > 1 ? 1 : 0;
      return (at(x.shape, axis + 1) - ends) / (length - ends);
    });
    const shift = attr(node, "half_pixel_centers", false) ? 0.5 : 0;
    const image = contiguous(isNearest ? x : cast(x, "float32"));
    return computed("resize", [image], dtypeOf(image), shape, { isNearest, scales, shift, rounds });
  };

export const IMAGES: Ops = {
  AvgPool: pool(true),
  DepthToSpace([x], node) {
    const [batch = 0, rows = 0, columns = 0, channels = 0] = x.shape;
    const block = attr(node, "block_size", 1);
    const depth = channels / block ** 2;
    const blocks = transpose(reshape(x, [batch, rows, columns, block, block, depth]), [0, 1, 3, 2, 4, 5]);
    return reshape(blocks, [batch, rows * block, columns * block, depth]);
  },
  MaxPool: pool(false),
  ResizeBilinear: resize(false),
  ResizeNearestNeighbor: resize(true),
};
