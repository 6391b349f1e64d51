// Resizes a picture as Python's libraries do. A canvas would do it in each browser's own way.
import { type Taps, tapsOf } from "./filters.js";
import type { Placement } from "./placement.js";
import type { ImageSettings } from "./settings.js";

/** Red, green and blue lie side by side. The strides let one array be read turned or mirrored. */
export interface Pixels {
  data: Uint8ClampedArray | Uint8Array | Float32Array;
  width: number;
  height: number;
  /** The place of the top left pixel, and the steps from a pixel to the one on its right and the one below. */
  origin: number;
  right: number;
  down: number;
}

export const transposed = (pixels: Pixels): Pixels => ({
  ...pixels,
  width: pixels.height,
  height: pixels.width,
  right: pixels.down,
  down: pixels.right,
});

/** The part of the input that the picture covers, in whole levels. */
export function resampled(pixels: Pixels, [across, down]: Placement, image: ImageSettings): Pixels {
  const columns = tapsOf(across, image);
  const rows = tapsOf(down, image);
  const { resampler = "pillow" } = image;
  // Each pass rounds, so their order shows. Pillow starts with the columns where those shrink by far the more.
  const [width, height] = image.resize === "crop" ? [across.size, down.size] : [across.length, down.length];
  const startsDown = resampler === "pillow" && pixels.height - height > Math.max(2 * (pixels.width - width), 0);
  const roundsBetween = resampler !== "opencv";
  if (!startsDown) return inTwoPasses(pixels, columns, rows, roundsBetween);
  return transposed(inTwoPasses(transposed(pixels), rows, columns, roundsBetween));
}

function inTwoPasses(pixels: Pixels, columns: Taps[], rows: Taps[], roundsBetween: boolean): Pixels {
  // The rows that a crop leaves out are never read.
  const top = rows[0]?.first ?? 0;
  const last = rows.at(-1) as Taps;
  const needed = {
    ...pixels,
    origin: pixels.origin + top * pixels.down,
    height: last.first + last.weights.length - top,
  };
  const narrowed = alongRows(needed, columns, roundsBetween);
  const shifted = rows.map(({ first, weights }) => ({ first: first - top, weights }));
  return transposed(alongRows(transposed(narrowed), shifted, true));
}

function alongRows({ data, height, origin, right, down }: Pixels, columns: Taps[], rounds: boolean): Pixels {
  const result = new (rounds ? Uint8ClampedArray : Float32Array)(3 * columns.length * height);
  let to = 0;
  for (let row = 0; row < height; row++) {
    for (const { first, weights } of columns) {
      let red = 0;
      let green = 0;
      let blue = 0;
      for (let tap = 0, at = origin + row * down + first * right; tap < weights.length; tap++, at += right) {
        const weight = weights[tap] as number;
        red += weight * (data[at] as number);
        green += weight * (data[at + 1] as number);
        blue += weight * (data[at + 2] as number);
      }
      result[to++] = rounds ? Math.floor(red + 0.5) : red;
      result[to++] = rounds ? Math.floor(green + 0.5) : green;
      result[to++] = rounds ? Math.floor(blue + 0.5) : blue;
    }
  }
  return { data: result, width: columns.length, height, origin: 0, right: 3, down: 3 * columns.length };
}
