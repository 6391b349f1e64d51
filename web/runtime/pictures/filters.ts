// Which of a picture's pixels make each pixel of the input along one axis, and with what weights.
import { covered, type Span } from "./placement.js";
import type { ImageSettings } from "./settings.js";

/** The weights are for the pixels from `first` on, and add up to about 1. */
export interface Taps {
  first: number;
  weights: Float64Array;
}

const sinc = (x: number): number => (x ? Math.sin(Math.PI * x) / (Math.PI * x) : 1);

/** How far each reaches, and its height at a distance within that. */
const FILTERS: Record<string, [reach: number, height: (x: number) => number]> = {
  bilinear: [1, (x) => 1 - x],
  bicubic: [2, (x) => (x < 1 ? (1.5 * x - 2.5) * x * x + 1 : -0.5 * (((x - 5) * x + 8) * x - 4))],
  lanczos: [3, (x) => sinc(x) * sinc(x / 3)],
};
/** Pillow's weights have so many binary places. torchvision's have as many of those as fit in 16 bits. */
const PLACES = 22;

/** For each pixel of the input that the picture covers. */
export function tapsOf(span: Span, { filter = "bilinear", resampler = "pillow", resize }: ImageSettings): Taps[] {
  const [first, end] = covered(span);
  let scale = span.own / span.length;
  let start = 0;
  let skipped = first - span.margin;
  if (resize === "crop") {
    // Pillow resamples a box of the picture, whose edges it keeps in 32 bits.
    start = Math.fround(-span.margin * scale);
    scale = Math.fround(Math.fround(span.own + span.margin * scale) - start) / span.size;
    skipped = 0;
  }
  const shape = FILTERS[filter];
  if (!shape) {
    const places = nearest(skipped + end - first, start, scale, resampler === "torchvision").slice(skipped);
    return places.map((place) => ({ first: Math.min(place, span.own - 1), weights: Float64Array.of(1) }));
  }

  const [reach, height] = shape;
  // The filter widens as the picture shrinks, so that every pixel counts. OpenCV's does not.
  const width = resampler === "opencv" ? 1 : Math.max(scale, 1);
  const tapsAt = (pixel: number): Taps => {
    const centre = start + (pixel + 0.5) * scale;
    const low = Math.max(Math.trunc(centre - reach * width + 0.5), 0);
    const high = Math.min(Math.trunc(centre + reach * width + 0.5), span.own);
    const heights = new Float64Array(high - low).map((_, tap) => {
      const distance = Math.abs(low + tap + 0.5 - centre) / width;
      return distance < reach ? height(distance) : 0;
    });
    const total = heights.reduce((sum, each) => sum + each, 0);
    return { first: low, weights: heights.map((each) => each / total) };
  };
  const all = Array.from({ length: end - first }, (_, pixel) => tapsAt(skipped + pixel));
  if (resampler === "opencv") return all;
  // The largest weight is often at the picture's edge, and counts even if a processor's crop leaves that out.
  const edges = resize === "processor" ? [tapsAt(0), tapsAt(span.length - 1)] : [];
  const largest = [...all, ...edges].reduce((most, { weights }) => weights.reduce((a, b) => Math.max(a, b), most), 0);
  const unit =
    2 ** (resampler === "pillow" ? PLACES : Math.min(Math.ceil(15 - Math.log2(largest + 2 ** -16)) - 1, PLACES));
  return all.map(({ first, weights }) => ({ first, weights: weights.map((each) => Math.round(each * unit) / unit) }));
}

/** At a tie between two pixels, the libraries' own rounding decides: torchvision multiplies, and Pillow adds. */
function nearest(count: number, start: number, scale: number, isTorchvision: boolean): number[] {
  const places: number[] = [];
  for (let pixel = 0, sum = start + scale / 2; pixel < count; pixel++, sum += scale) {
    places.push(Math.floor(isTorchvision ? Math.fround((pixel + 0.5) * Math.fround(scale)) : sum));
  }
  return places;
}
