// Is this Python's answer to a raw case? Mirrors the converter's tasks/comparing.py.
import type { Plane } from "../../../loader/types";

/** A map is kept as the means of so many cells each way. */
const GRID = 8;
/** Of the picture. Rounding decides whether a smaller mask is there at all. */
const SMALLEST_MASK = 0.01;
const WHOLE_NUMBERS = ["start", "end", "token", "width", "height"];
const COORDINATES = ["xmin", "ymin", "xmax", "ymax"];

type Fields = Record<string, unknown>;

const hasFields = (value: unknown): value is Fields => typeof value === "object" && !!value && !Array.isArray(value);

/** In the form that the reference keeps. */
export function summarised(answer: unknown): unknown {
  if (ArrayBuffer.isView(answer)) return [...(answer as Float32Array)];
  if (Array.isArray(answer)) return answer.filter((entry) => !isASpeck(entry)).map(summarised);
  if (!hasFields(answer)) return answer;
  if ("data" in answer) return meansOf(answer as unknown as Plane<Float32Array>);
  return Object.fromEntries(Object.entries(answer).map(([key, value]) => [key, summarised(value)]));
}

function isASpeck(entry: unknown): boolean {
  const mask = hasFields(entry) && (entry.mask as Plane<Uint8Array> | undefined)?.data;
  return !!mask && mask.reduce((count, value) => count + Number(value > 0), 0) / mask.length < SMALLEST_MASK;
}

function meansOf({ data, width, height }: Plane<Float32Array>): Fields {
  const [sums, counts] = [[] as number[], [] as number[]];
  for (const [pixel, value] of data.entries()) {
    const [row, column] = [Math.floor(pixel / width), pixel % width];
    const cell = Math.floor((row * GRID) / height) * GRID + Math.floor((column * GRID) / width);
    sums[cell] = (sums[cell] ?? 0) + value;
    counts[cell] = (counts[cell] ?? 0) + 1;
  }
  return { width, height, means: Array.from(sums, (sum = 0, cell) => sum / (counts[cell] ?? 1)) };
}

/** How far scores are apart, or values as a share of the largest. Infinite if anything else differs. */
export function distance(found: unknown, expected: unknown, key = ""): number {
  if (hasFields(expected)) {
    if (!hasFields(found)) return Infinity;
    return Math.max(...Object.entries(expected).map(([name, value]) => distance(found[name], value, name)));
  }
  if (Array.isArray(expected)) {
    return Array.isArray(found) && found.length === expected.length ? betweenLists(found, expected) : Infinity;
  }
  if (typeof expected !== "number" || typeof found !== "number" || WHOLE_NUMBERS.includes(key)) {
    return found === expected ? 0 : Infinity;
  }
  // They are cut to whole pixels.
  if (COORDINATES.includes(key)) return Math.abs(found - expected) <= 1 ? 0 : Infinity;
  return Math.abs(found - expected) / Math.max(Math.abs(expected), 1);
}

const largest = (values: number[]): number => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

function betweenLists(found: unknown[], expected: unknown[]): number {
  if (typeof expected[0] === "number") {
    const numbers = expected as number[];
    return largest(numbers.map((value, place) => Number(found[place]) - value)) / (largest(numbers) || 1);
  }
  // In any order, since two scores may nearly tie.
  const nearest = (theirs: unknown): number => Math.min(...found.map((ours) => distance(ours, theirs)));
  return largest(
    expected.map((theirs, place) => (hasFields(theirs) ? nearest(theirs) : distance(found[place], theirs))),
  );
}
