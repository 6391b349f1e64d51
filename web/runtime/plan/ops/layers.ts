// The ops that our converter keeps whole, and that TF.js lacks. Attention has a file of its own.
import { at, sizeOf } from "../../arrays.js";
import { apply, reduce, reshape } from "../build.js";
import { known, type Tensor } from "../tensor.js";
import { axisOf, broadcast, broadcastShape, insertAxis } from "../views.js";
import { attr, type Op, type Ops } from "./op.js";
import { reverse } from "./slices.js";

/** Its steps fuse into one kernel, with the scale and the shift that follow it. */
const norm =
  (isCentred: boolean): Op =>
  ([x], node) => {
    const axes = attr(node, "axes", []).map((axis) => axisOf(axis, x.shape.length));
    const count = sizeOf(axes.map((axis) => at(x.shape, axis)));
    const mean = (of: Tensor): Tensor => apply("RealDiv", reduce("Add", of, axes), count);
    const centred = isCentred ? apply("Sub", x, mean(x)) : x;
    const variance = mean(apply("Square", centred));
    return apply("Mul", centred, apply("Rsqrt", apply("Add", variance, attr(node, "epsilon", 0))));
  };

/** x × cos + (-x₂, x₁) × sin, where x₁ and x₂ are the halves of the last axis. Swapping those is only a view. */
const rotary: Op = ([given, cosines, sines]) => {
  const shape = broadcastShape([given.shape, cosines.shape, sines.shape]);
  const halves = [...shape.slice(0, -1), 2, at(shape, -1) / 2];
  const inHalves = (each: Tensor): Tensor => reshape(broadcast(each, shape), halves);
  const x = inHalves(given);
  const signs = insertAxis(known("float32", [2], [-1, 1]), 1);
  const turned = apply("Mul", reverse(x, halves.length - 2), signs);
  return reshape(apply("Add", apply("Mul", x, inHalves(cosines)), apply("Mul", turned, inHalves(sines))), shape);
};

export const OPS: Ops = {
  Gelu: ([x], node) => apply(attr(node, "approximate", false) ? "GeluByTanh" : "Gelu", x),
  LayerNorm: norm(true),
  RmsNorm: norm(false),
  Rotary: rotary,
};
