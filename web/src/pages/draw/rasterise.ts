// From strokes to the recogniser's input, framed like its training drawings: see the converter's demos/drawings.py.

export type Point = readonly [number, number];
export type Stroke = readonly Point[];

export const SIDE = 32;
const [MARGIN, PEN_WIDTH] = [3, 2];

export function trace(
  context: CanvasRenderingContext2D,
  strokes: readonly Stroke[],
  place: (point: Point) => Point,
): void {
  Object.assign(context, { lineCap: "round", lineJoin: "round" });
  context.beginPath();
  for (const stroke of strokes) {
    context.moveTo(...place(stroke[0] ?? [0, 0]));
    for (const point of stroke) context.lineTo(...place(point));
  }
  context.stroke();
}

export function rasterise(strokes: readonly Stroke[]): Float32Array {
  const canvas = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });
  const context = canvas.getContext("2d", { willReadFrequently: true }) as CanvasRenderingContext2D;
  const [xs, ys] = [strokes.flat().map(([x]) => x), strokes.flat().map(([, y]) => y)];
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  const scale = (SIDE - 2 * MARGIN) / (Math.max(right - left, bottom - top) || 1);
  context.lineWidth = PEN_WIDTH;
  trace(context, strokes, ([x, y]) => [
    (x - (left + right) / 2) * scale + SIDE / 2,
    (y - (top + bottom) / 2) * scale + SIDE / 2,
  ]);
  const { data } = context.getImageData(0, 0, SIDE, SIDE);
  return Float32Array.from({ length: SIDE * SIDE }, (_, pixel) => (data[4 * pixel + 3] ?? 0) / 255);
}
