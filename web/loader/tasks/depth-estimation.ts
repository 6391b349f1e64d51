// A depth map at the picture's own size: the model's values, and the same as shades from 0 to 255.
import type { Placement } from "../../runtime/pictures/placement";
import type { Depth } from "../types";
import { type Between, placesIn, within } from "./enlarging";
import { fedPicture, itemIn } from "./items";
import type { Setting, Steps } from "./steps";

/** As in PyTorch's `interpolate`. */
const SHARPNESS = -0.75;

function cubic(x: number): number {
  const a = SHARPNESS;
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

/** Resizes the rows, and gives them as columns: twice, and the map is upright again. */
function resizeAndTurn(values: Float32Array, width: number, places: Between[], isCubic: boolean): Float32Array {
  const height = values.length / width;
  const turned = new Float32Array(places.length * height);
  for (const [x, { before, share }] of places.entries()) {
    for (const tap of isCubic ? [-1, 0, 1, 2] : [0, 1]) {
      const distance = Math.abs(tap - share);
      const weight = isCubic ? cubic(distance) : 1 - distance;
      const source = within(before + tap, width);
      for (let y = 0, to = x * height; y < height; y++, to++) {
        turned[to] = (turned[to] as number) + weight * (values[y * width + source] as number);
      }
    }
  }
  return turned;
}

export const steps = (setting: Setting<"depth-estimation">): Steps<Placement> => ({
  options: [],
  prepare: (input) => fedPicture(setting, input),

  finish([outputs], [across, down]): Depth {
    const { output, filter, extent } = setting.task;
    const [rows = 1, columns = 1] = outputs[output]?.shape.slice(1).filter((side) => side > 1) ?? [];
    const isCubic = filter === "bicubic";
    const turned = resizeAndTurn(itemIn(outputs, output, setting), columns, placesIn(columns, across, extent), isCubic);
    const data = resizeAndTurn(turned, rows, placesIn(rows, down, extent), isCubic);
    const lowest = data.reduce((least, value) => Math.min(least, value));
    const range = data.reduce((most, value) => Math.max(most, value)) - lowest || 1;
    const shades = new Uint8Array(data.map((value) => 255 * ((value - lowest) / range)));
    const size = { width: across.own, height: down.own };
    return { predicted_depth: { data, ...size }, depth: { data: shades, ...size } };
  },
});
