// Ready-made drawings, for those without a pointer. Coordinates run from 0 to 1.
import type { Point, Stroke } from "./rasterise";

const ring = (corners: number, step = 1): Stroke =>
  Array.from({ length: corners + 1 }, (_, corner): Point => {
    const angle = (2 * Math.PI * corner * step) / corners;
    return [0.5 + 0.34 * Math.sin(angle), 0.52 - 0.34 * Math.cos(angle)];
  });

export const EXAMPLES: readonly Stroke[][] = [[ring(5, 2)], [ring(48)], [ring(3)]];
