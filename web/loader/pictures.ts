// From a picture to the model's input, in JavaScript. A canvas resizes in each browser's own way, so this has the
// converter's filter: a triangle that is as wide as the pixels it stands for.
import { messageOf } from "../runtime/errors";
import type { ImagePreprocessing } from "../src/api/types";
import { placement, type Span } from "./placement";
import type { Picture } from "./types";
import { refuse } from "./values";

/** Safari's canvases have at most so many pixels. A larger picture is shrunk by the canvas first. */
const MOST_PIXELS = 2 ** 24;
export const LUMA = [0.299, 0.587, 0.114];

let context: OffscreenCanvasRenderingContext2D | null;

/** On white, where it is transparent. */
async function pixelsOf(picture: Picture, name: string): Promise<ImageData> {
  const decoding = (picture as HTMLImageElement).complete === false ? (picture as HTMLImageElement).decode() : null;
  const take = (): Promise<ImageBitmap> => createImageBitmap(picture, { colorSpaceConversion: "none" });
  const bitmap = await (async () => (decoding ? decoding.then(take) : take()))().catch((error) =>
    refuse(`The input ${name} cannot be read as a picture: ${messageOf(error)}`),
  );
  const shrink = Math.min(Math.sqrt(MOST_PIXELS / bitmap.width / bitmap.height), 1);
  const [width, height] = [Math.floor(bitmap.width * shrink), Math.floor(bitmap.height * shrink)];
  context ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  if (!context) refuse("This browser cannot draw off screen.");
  Object.assign(context.canvas, { width, height });
  Object.assign(context, { fillStyle: "white", imageSmoothingQuality: "high" });
  context.fillRect(0, 0, width, height);
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  try {
    return context.getImageData(0, 0, width, height);
  } catch {
    context = null;
    return refuse(`The input ${name} is from another site. Give its element the attribute crossorigin.`);
  }
}

/** Resizes the rows, and gives them as columns: twice, and the picture is upright again. */
function resizeAndTurn(pixels: Uint8ClampedArray, width: number, span: Span, newWidth: number): Uint8ClampedArray {
  const [rows, reach] = [pixels.length / 4 / width, Math.max(span.scale, 1)];
  const turned = new Uint8ClampedArray(4 * newWidth * rows);
  for (let x = 0; x < span.length; x++) {
    const centre = span.start + (x + 0.5) * span.scale;
    const [first, end] = [Math.max(Math.round(centre - reach), 0), Math.min(Math.round(centre + reach), width)];
    const heights = new Float64Array(end - first).map((_, tap) => 1 - Math.abs(first + tap + 0.5 - centre) / reach);
    const total = heights.reduce((sum, each) => sum + each, 0);
    const weights = heights.map((each) => each / total);
    for (let row = 0; row < rows; row++) {
      let red = 0;
      let green = 0;
      let blue = 0;
      for (let tap = 0, at = 4 * (row * width + first); tap < weights.length; tap++, at += 4) {
        const weight = weights[tap] as number;
        red += weight * (pixels[at] as number);
        green += weight * (pixels[at + 1] as number);
        blue += weight * (pixels[at + 2] as number);
      }
      const to = 4 * ((span.margin + x) * rows + row);
      turned[to] = Math.round(red);
      turned[to + 1] = Math.round(green);
      turned[to + 2] = Math.round(blue);
    }
  }
  return turned;
}

/** One item of the input. */
export async function valuesOf(picture: Picture, recipe: ImagePreprocessing): Promise<Float32Array> {
  const { data, width, height } = await pixelsOf(picture, recipe.input);
  const [across, down] = placement(width, height, recipe);
  const pixels = resizeAndTurn(resizeAndTurn(data, width, across, recipe.width), height, down, recipe.height);
  const [area, channels] = [recipe.width * recipe.height, recipe.channels === "grey" ? 1 : 3];
  const values = new Float32Array(area * channels);
  const grey = (at: number): number =>
    Math.round(LUMA.reduce((sum, share, colour) => sum + share * (pixels[at + colour] as number), 0));
  for (let channel = 0; channel < channels; channel++) {
    const [scale = 1, offset = 0] = [recipe.scale.at(channel), recipe.offset.at(channel)];
    const colour = recipe.channels === "bgr" ? 2 - channel : channel;
    for (let pixel = 0; pixel < area; pixel++) {
      const level = channels === 1 ? grey(4 * pixel) : (pixels[4 * pixel + colour] as number);
      values[recipe.channels_first ? channel * area + pixel : pixel * channels + channel] = level * scale + offset;
    }
  }
  return values;
}
