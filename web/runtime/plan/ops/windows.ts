// How a convolution's or pool's window slides over its input.
import { at, type Shape, showShape } from "../../arrays.js";
import type { Node } from "../../model/graph.js";
import type { Sliding } from "../primitives.js";
import { check } from "../views.js";
import { attr } from "./op.js";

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
