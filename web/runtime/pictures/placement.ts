// Where a picture's pixels go in the model's input. It mirrors the converter's pictures/placement.py sum for sum,
// since another order can round a side to another pixel.
import type { ImageSettings, Sizing } from "./settings.js";

/** Along one axis, the picture is resized to `length`, and starts `margin` into an input of `size`. */
export interface Span {
  /** The picture's side. */
  own: number;
  /** A whole number, except for the option `crop`. */
  length: number;
  /** Below 0 for a crop. */
  margin: number;
  size: number;
}

export type Placement = [across: Span, down: Span];

type Size = [width: number, height: number];

/** Python's: a half goes to the even side. */
const round = (value: number): number => (Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value));

export function placement(width: number, height: number, image: ImageSettings): Placement {
  const sizes: Size = [image.width ?? 0, image.height ?? 0];
  if (image.resize === "crop") {
    const zoom = Math.max(sizes[0] / width, sizes[1] / height);
    const span = (own: number, size: number): Span => ({
      own,
      size,
      length: own * zoom,
      margin: (size - own * zoom) / 2,
    });
    return [span(width, sizes[0]), span(height, sizes[1])];
  }
  const rule = image.resize === "stretch" ? "stretch" : "inside";
  const sizing = image.sizing ?? { rule, width: sizes[0], height: sizes[1], rounding: "nearest" };
  const { multiple = 1, pad_multiple = 1 } = sizing;
  const span = (own: number, side: number, fixed: number): Span => {
    const length = Math.max((sizing.rounding === "nearest" ? round : Math.trunc)(side / multiple), 1) * multiple;
    const size = fixed || Math.ceil(length / pad_multiple) * pad_multiple;
    const half = (size - length) / 2;
    const isNearest = half < 0 ? sizing.crop_rounding === "nearest" : image.resize === "pad";
    return { own, length, size, margin: sizing.anchor === "corner" ? 0 : (isNearest ? round : Math.trunc)(half) };
  };
  const sides = resized(width, height, sizing);
  return [span(width, sides[0], sizes[0]), span(height, sides[1], sizes[1])];
}

function resized(width: number, height: number, sizing: Sizing): Size {
  if (sizing.rule === "stretch") return [sizing.width, sizing.height];
  if (sizing.rule === "shortest") return byShorterEdge(width, height, sizing);
  const across = sizing.width / width;
  const down = sizing.height / height;
  const zoom = {
    keep: 1,
    inside: Math.min(across, down),
    cover: Math.max(across, down),
    closest: Math.abs(1 - across) < Math.abs(1 - down) ? across : down,
  }[sizing.rule];
  return [width * zoom, height * zoom];
}

function byShorterEdge(width: number, height: number, { height: wanted, longest }: Sizing): Size {
  const shorter = Math.min(width, height);
  const longer = Math.max(width, height);
  const edge = longest && (longer / shorter) * wanted > longest ? (longest * shorter) / longer : wanted;
  if (round(edge) === shorter) return [width, height];
  return width < height ? [round(edge), (edge * longer) / shorter] : [(edge * longer) / shorter, round(edge)];
}

/** The pixels of the input that the picture covers, from the first up to the end. */
export const covered = ({ margin, length, size }: Span): [first: number, end: number] => [
  Math.max(Math.round(margin), 0),
  Math.min(Math.round(margin + length), size),
];
