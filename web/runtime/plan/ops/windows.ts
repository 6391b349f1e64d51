// How a convolution's or pool's window slides over its input.
import { at, type Shape, showShape } from "../../arrays.js";
import type { Node } from "../../model/graph.js";
import type { Sliding } from "../primitives.js";
import { scalar, type Tensor } from "../tensor.js";
import { check } from "../views.js";
import { attr } from "./op.js";
import { pad } from "./slices.js";

/** With fewer, the larger weights of Winograd's method cost more than they save. */
export const LEAST_WINOGRAD_PIXELS = 144;

/** `space` and `sizes` are those of the input and of the window, along the axes that it slides on. */
export function slide(node: Node, space: Shape, sizes: Shape): { window: Sliding[]; outputSpace: number[] } {
  const padding = attr(node, "padding", "VALID");
  const explicit = attr(node, "explicit_paddings", []);
  const outputSpace: number[] = [];
  const window = space.map((length, axis): Sliding => {
    const [stride = 1, dilation = 1] = ["strides", "dilations"].map((name) => attr(node, name, [])[axis + 1]);
    const size = at(sizes, axis);
    const reach = (size - 1) * dilation + 1;
    const same = padding === "SAME" ? Math.max((Math.ceil(length / stride) - 1) * stride + reach - length, 0) : 0;
    const [padBefore = same >> 1, padAfter = same - padBefore] = explicit.slice(2 * axis + 2);
    const count = Math.trunc((length + padBefore + padAfter - reach + stride) / stride);
    check(count >= 0, () => `its window of ${showShape(sizes)} does not fit in ${showShape(space)}`);
    outputSpace.push(Math.abs(count));
    return { size, stride, dilation, padBefore };
  });
  return { window, outputSpace };
}

/** With the padding made part of the image, so that no window leaves it. */
export function paddedFor(
  image: Tensor,
  window: readonly Sliding[],
  outputShape: Shape,
): { image: Tensor; window: Sliding[] } {
  const amounts = window.flatMap(({ size, stride, dilation, padBefore }, axis) => {
    const reach = (at(outputShape, axis + 1) - 1) * stride + (size - 1) * dilation + 1 - padBefore;
    return [Math.max(padBefore, 0), Math.max(reach - at(image.shape, axis + 1), 0)];
  });
  return {
    image: pad(image, [0, 0, ...amounts, 0, 0], scalar(0)),
    window: window.map((each) => ({ ...each, padBefore: Math.min(each.padBefore, 0) })),
  };
}

/** The image as [batch, ...output's space, ...window, channels]. */
export function windowsOf(image: Tensor, window: readonly Sliding[], outputShape: Shape): Tensor {
  const along = (name: keyof Sliding): number[] => window.map((each, axis) => each[name] * at(image.strides, axis + 1));
  return {
    storage: image.storage,
    shape: [...outputShape.slice(0, -1), ...window.map(({ size }) => size), at(image.shape, -1)],
    strides: [at(image.strides, 0), ...along("stride"), ...along("dilation"), at(image.strides, -1)],
    offset: along("padBefore").reduce((offset, before) => offset - before, image.offset),
  };
}
