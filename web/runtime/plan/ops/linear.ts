// Matrix products and convolutions.
import { at, type Shape, showShape, sizeOf, times } from "../../arrays.js";
import type { Node } from "../../model/graph.js";
import { apply, assemble, concat, contiguous, filled, reshape } from "../build.js";
import { type Layout, rowMajor } from "../layout.js";
import type { Sliding } from "../primitives.js";
import { computed, dtypeOf, type Tensor } from "../tensor.js";
import { broadcast, broadcastShape, check, insertAxis, slice, swapAxes } from "../views.js";
import { ELEMENTWISE } from "./elementwise.js";
import { attr, type Inputs, named, type Op, type Ops } from "./op.js";
import { sizesOf } from "./shapes.js";
import { slide } from "./windows.js";

const spaceOf = (shape: Shape): Shape => shape.slice(1, -1);

export function matmul(a: Tensor, b: Tensor): Tensor {
  const [rows = 0, depth] = a.shape.slice(-2);
  const [otherDepth, columns = 0] = b.shape.slice(-2);
  check(depth === otherDepth, () => `${showShape(a.shape)} cannot be multiplied by ${showShape(b.shape)}`);
  const batch = broadcastShape([a.shape.slice(0, -2), b.shape.slice(0, -2)]);
  const shape = [...batch, rows, columns];
  if (!depth) return filled(shape, 0, dtypeOf(a));
  const inputs = [a, b].map((x) => broadcast(x, [...batch, ...x.shape.slice(-2)]));
  return computed("matmul", inputs, "float32", shape, {});
}

const product =
  (...flags: [string, string]): Op =>
  (inputs, node) => {
    const side = (index: 0 | 1): Tensor =>
      attr(node, flags[index], false) ? swapAxes(inputs[index], -1, -2) : inputs[index];
    return matmul(side(0), side(1));
  };

const isOnePixel = (x: Tensor, window: readonly Sliding[], outputSpace: Shape): boolean =>
  window.every(
    ({ size, stride, padBefore }, axis) =>
      size === 1 && padBefore === 0 && (at(outputSpace, axis) - 1) * stride < at(x.shape, axis + 1),
  );

/** The pixels that a window of one pixel visits. */
const visited = (x: Tensor, window: readonly Sliding[], outputSpace: Shape): Tensor =>
  window.reduce((view, { stride }, axis) => slice(view, axis + 1, 0, at(outputSpace, axis), stride), x);

function convolve(x: Tensor, filter: Tensor, window: Sliding[], outputSpace: Shape): Tensor {
  const shape = [at(x.shape, 0), ...outputSpace, at(filter.shape, -1)];
  if (!sizeOf(x.shape) || !sizeOf(filter.shape)) return filled(shape, 0, "float32");
  if (isOnePixel(x, window, outputSpace)) {
    return matmul(visited(x, window, outputSpace), reshape(filter, filter.shape.slice(-2)));
  }
  return computed("convolve", [contiguous(x), filter], "float32", shape, { window });
}

const convolution: Op = ([x, filter], node) => {
  const { window, outputSpace } = slide(node, spaceOf(x.shape), filter.shape);
  const [depth = 0, filters = 0] = filter.shape.slice(-2);
  const groups = at(x.shape, -1) / depth;
  check(Number.isInteger(groups) && groups > 0, () => `it takes ${depth} channels, not ${at(x.shape, -1)}`);
  const share = (whole: Tensor, group: number, size: number): Tensor => slice(whole, -1, group * size, size);
  const outputs = times(groups, (group) =>
    convolve(share(x, group, depth), share(filter, group, filters / groups), window, outputSpace),
  );
  return concat(outputs, x.shape.length - 1);
};

const depthwise: Op = ([image, filter], node) => {
  const { window, outputSpace } = slide(node, spaceOf(image.shape), filter.shape);
  const [rows = 0, columns = 0, depth = 0, multiplier = 0] = filter.shape;
  check(depth === image.shape[3], () => `it takes ${depth} channels, not ${image.shape[3]}`);
  const x = reshape(insertAxis(image, 4, multiplier), image.shape.with(3, depth * multiplier));
  const weights = reshape(filter, [rows, columns, depth * multiplier]);
  if (isOnePixel(x, window, outputSpace)) return apply("Mul", visited(x, window, outputSpace), weights);
  const shape = [at(x.shape, 0), ...outputSpace, depth * multiplier];
  return computed("depthwise", [contiguous(x), contiguous(weights)], "float32", shape, { window });
};

/**
 * Output pixels that are a stride apart meet the same taps of the filter. So each such set of pixels is a plain
 * convolution by those taps reversed, and no work goes into the zeros between the input's pixels.
 */
const transposedConvolution: Op = ([size, filter, x], node) => {
  const shape = sizesOf(size);
  const { window, outputSpace } = slide(node, spaceOf(shape), filter.shape);
  const expected = [at(shape, 0), ...outputSpace, at(filter.shape, -1)];
  check(String(expected) === String(x.shape), () => `it takes ${showShape(expected)}, not ${showShape(x.shape)}`);
  if (!sizeOf(shape)) return filled(shape, 0, "float32");
  let phases: { taps: Tensor; window: Sliding[]; place: Layout }[] = [
    { taps: swapAxes(filter, -1, -2), window: [], place: rowMajor(shape) },
  ];
  for (const [axis, { size, stride, dilation, padBefore }] of window.entries()) {
    const length = at(shape, axis + 1);
    phases = phases.flatMap((outer) =>
      times(Math.min(stride, length), (phase) => {
        const met = times(size, (tap) => tap).filter((tap) => (phase + padBefore - tap * dilation) % stride === 0);
        const [last = 0, previous = last - stride] = met.toReversed();
        const sliding = {
          size: met.length,
          stride: 1,
          dilation: ((last - previous) * dilation) / stride,
          padBefore: (last * dilation - phase - padBefore) / stride,
        };
        return {
          taps: slice(outer.taps, axis, last, met.length, previous - last),
          window: [...outer.window, sliding],
          place: slice(outer.place, axis + 1, phase, Math.ceil((length - phase) / stride), stride),
        };
      }),
    );
  }
  const source = contiguous(x);
  const pieces = phases.map(({ taps, window, place }) => convolve(source, taps, window, spaceOf(place.shape)));
  return pieces.length > 1 ? assemble(pieces, shape, (index) => at(phases, index).place) : pieces;
};

export const FUSABLE = ["BiasAdd", "Elu", "LeakyRelu", "Prelu", "Relu", "Relu6", "Sigmoid", "Tanh"];

/** TF.js's op for a layer with its bias and activation. */
const fused =
  (layer: Op): Op =>
  (inputs, node, tracing) => {
    const extras = inputs.slice(2);
    const step: Node = { ...node, attrs: { alpha: node.attrs.leakyrelu_alpha } };
    return attr<string>(node, "fused_ops", []).reduce(
      (x, name) => {
        const operands = name === "BiasAdd" || name === "Prelu" ? [x, extras.shift()] : [x];
        return (ELEMENTWISE[name] as Op)(operands as Inputs, step, tracing) as Tensor;
      },
      layer(inputs, node, tracing) as Tensor,
    );
  };

const plainProduct = product("transpose_a", "transpose_b");

export const LINEAR: Ops = {
  ...named("BatchMatMul BatchMatMulV2 BatchMatMulV3", product("adj_x", "adj_y")),
  ...named("Conv2D Conv3D", convolution),
  ...named("Conv2DBackpropInput Conv3DBackpropInputV2", transposedConvolution),
  DepthwiseConv2dNative: depthwise,
  FusedDepthwiseConv2dNative: fused(depthwise),
  MatMul: plainProduct,
  _FusedConv2D: fused(convolution),
  _FusedMatMul: fused(plainProduct),
};
