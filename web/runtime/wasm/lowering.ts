// Primitives that a CPU does better in another form.
//
// A pad becomes copies, axis by axis. To pad a b c by two on each side by reflection takes three, into one output:
//
//   the inside      . . a b c . .
//   before it       c b . . . . .        a view of the input that walks backwards
//   after it        . . . . . b a
//
// A convolution's own padding becomes such a pad too, so that its kernel needs no test for the image's edges.
import { at } from "../arrays.js";
import { type Layout, rowMajor } from "../plan/layout.js";
import { paddedFor } from "../plan/ops/windows.js";
import type { Primitive } from "../plan/tensor.js";
import { isWhole, type Tensor } from "../plan/tensor.js";
import { broadcast, insertAxis, slice } from "../plan/views.js";

type Piece = [from: Tensor, to: Layout];

export function lower(primitive: Primitive): Primitive {
  if (primitive.kind === "pad") return asCopies(primitive);
  if (primitive.kind === "convolve" || primitive.kind === "depthwise") return onPaddedImage(primitive);
  return primitive;
}

/** The copy of the inside fuses into the kernel that makes it, so only the margins cost anything. */
function asCopies({ inputs, output, before, mirror }: Primitive<"pad">): Primitive {
  const [x, fill] = inputs as [Tensor, Tensor?];
  const margins: Piece[] = [];
  let pieces: Piece[] = [[x, rowMajor(output.shape)]];
  for (const [axis, side] of x.shape.entries()) {
    const start = at(before, axis);
    const repeated = mirror ?? 0;
    const after = at(output.shape, axis) - side - start;
    pieces = pieces.flatMap(([from, to]) => {
      const parts: Piece[] = [[from, slice(to, axis, start, side)]];
      const margin = (place: number, count: number, mirrored: number): void => {
        const target = slice(to, axis, place, count);
        if (count && fill) margins.push([broadcast(fill, target.shape), target]);
        else if (count) parts.push([slice(from, axis, mirrored, count, -1), target]);
      };
      if (fill && start && start === after) {
        // Both at once, which is one kernel fewer to plan.
        const first = insertAxis(slice(to, axis, 0, start), axis, 2);
        const both = { ...first, strides: first.strides.with(axis, (start + side) * at(to.strides, axis)) };
        margins.push([broadcast(fill, both.shape), both]);
      } else {
        margin(0, start, start - repeated);
        margin(start + side, after, side - 2 + repeated);
      }
      return parts;
    });
  }
  const all = [...pieces.flatMap(withoutJoining), ...margins];
  return { kind: "assemble", inputs: all.map(([from]) => from), output, placeOf: (index) => at(all, index)[1] };
}

/** If the source only joins other tensors, those are copied to their places in the target directly. */
function withoutJoining([from, to]: Piece): Piece[] {
  const { writer } = from.storage;
  if (writer?.kind !== "assemble" || !isWhole(from) || String(writer.output.shape) !== String(from.shape)) {
    return [[from, to]];
  }
  const { strides } = writer.output;
  const places = writer.inputs.map((_, index) => writer.placeOf(index));
  if (places.some((place) => String(place.strides) !== String(strides))) return [[from, to]];
  return places.map(({ shape, offset }, index) => {
    const startOf = (axis: number): number => Math.floor(offset / at(strides, axis)) % at(from.shape, axis);
    return [at(writer.inputs, index), shape.reduce((view, side, axis) => slice(view, axis, startOf(axis), side), to)];
  });
}

/** Then no window leaves the image, and its kernel has no edges to look out for. */
function onPaddedImage(primitive: Primitive<"convolve" | "depthwise">): Primitive {
  const { inputs, output } = primitive;
  const { image, window } = paddedFor(at(inputs, 0), primitive.window, output.shape);
  return { ...primitive, inputs: inputs.with(0, image), window };
}
