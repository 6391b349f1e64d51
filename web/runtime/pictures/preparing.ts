// A picture's pixels as the values of an input, as the converter's pictures/preparing.py makes them.
import { TensorlapError } from "../errors.js";
import type { Tensor } from "../inputs.js";
import { pixelsOf } from "./decoding.js";
import { covered, type Placement, placement } from "./placement.js";
import { resampled } from "./resample.js";
import type { ImageSettings } from "./settings.js";

/** The model's input, as its list of inputs has it. */
export interface PicturePort {
  dtype: string;
  shape: readonly (number | null)[] | null;
}

export interface Item {
  values: Float32Array;
  placement: Placement;
}

/** Pillow's shares of red, green and blue in grey. */
export const LUMA = [19595 / 65536, 38470 / 65536, 7471 / 65536];
/** The converter has the same limit. */
const MOST_VALUES = 2 ** 26;

export async function itemOf(picture: ImageBitmapSource, image: ImageSettings): Promise<Item> {
  const pixels = await pixelsOf(picture, image);
  const spans = placement(pixels.width, pixels.height, image);
  const [across, down] = spans;
  const area = across.size * down.size;
  const channels = image.scale.length;
  if (area * channels > MOST_VALUES) {
    const sizes = `${pixels.width}×${pixels.height} would be ${across.size}×${down.size}`;
    throw new TensorlapError(
      "input",
      `A picture of ${sizes} for the input ${image.input}, which is too large. Crop it.`,
    );
  }
  const { data, width, height, origin, right, down: below } = resampled(pixels, spans, image);
  const [left] = covered(across);
  const [top] = covered(down);
  const fill = image.fill ?? [0];
  const grey = (at: number): number =>
    Math.floor(LUMA.reduce((sum, share, colour) => sum + share * (data[at + colour] as number), 0.5));

  const values = new Float32Array(area * channels);
  for (let channel = 0; channel < channels; channel++) {
    const scale = image.scale[channel] as number;
    const offset = image.offset[channel] as number;
    const [start, step] = image.channels_first ? [channel * area, 1] : [channel, channels];
    const colour = image.channels === "bgr" ? 2 - channel : channel;
    const padding = (fill[channel % fill.length] as number) * scale + offset;
    for (let y = -top, to = start; y < down.size - top; y++) {
      for (let x = -left; x < across.size - left; x++, to += step) {
        const at = origin + y * below + x * right;
        if (x < 0 || y < 0 || x >= width || y >= height) values[to] = padding;
        else values[to] = (channels === 1 ? grey(at) : (data[at + colour] as number)) * scale + offset;
      }
    }
  }
  return { values, placement: spans };
}

export function shapeOf(port: PicturePort, image: ImageSettings, [across, down]: Placement, count: number): number[] {
  const sides = [down.size, across.size];
  const channels = image.scale.length;
  if (port.shape?.length === 3) return [count, ...sides];
  return image.channels_first ? [count, channels, ...sides] : [count, ...sides, channels];
}

/** The input, and any mask, by name. A lone item fills a batch of fixed size. */
export function batchOf(given: Item[], image: ImageSettings, port: PicturePort): Record<string, Tensor> {
  const items: Item[] = given.length === 1 ? new Array(port.shape?.[0] ?? 1).fill(given[0]) : given;
  const [first] = items as [Item];
  const shape = shapeOf(port, image, first.placement, items.length);
  if (items.some((item) => String(shapeOf(port, image, item.placement, items.length)) !== String(shape))) {
    throw new TensorlapError("input", `The pictures for ${image.input} differ in shape. Give them one at a time.`);
  }
  const values = items.length === 1 ? first.values : new Float32Array(items.length * first.values.length);
  for (const [index, item] of items.entries()) values.set(item.values, index * item.values.length);
  const inputs = {
    [image.input]: { data: port.dtype === "int32" ? Int32Array.from(values, Math.round) : values, shape },
  };
  return image.mask ? { ...inputs, [image.mask]: maskOf(items) } : inputs;
}

function maskOf(items: Item[]): Tensor {
  const [{ size: width }, { size: height }] = (items[0] as Item).placement;
  const data = new Int32Array(items.length * height * width);
  for (const [index, { placement: spans }] of items.entries()) {
    const [left, right] = covered(spans[0]);
    const [top, bottom] = covered(spans[1]);
    for (let row = index * height + top; row < index * height + bottom; row++) {
      data.fill(1, row * width + left, row * width + right);
    }
  }
  return { data, shape: [items.length, height, width] };
}
