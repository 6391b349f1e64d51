// Between photos and tensors, by the recipe that the converter's samples/images.py follows.
import type { ImagePreprocessing } from "../../api/types";
import type { HostTensor } from "../../runtimes/runtime";

const LUMA = [0.299, 0.587, 0.114];

export async function readPhoto(file: Blob, { width, height, resize }: ImagePreprocessing): Promise<ImageData> {
  const photo = await createImageBitmap(file, { colorSpaceConversion: "none" });
  const context = new OffscreenCanvas(width, height).getContext("2d");
  if (!context) throw Error("This browser cannot draw off screen");
  const zoom = (resize === "crop" ? Math.max : Math.min)(width / photo.width, height / photo.height);
  const [w, h] = resize === "stretch" ? [width, height] : [photo.width * zoom, photo.height * zoom];
  const box = [(width - w) / 2, (height - h) / 2, w, h] as const;
  context.fillRect(0, 0, width, height);
  context.fillStyle = "white";
  context.fillRect(...box);
  context.imageSmoothingQuality = "high";
  context.drawImage(photo, ...box);
  photo.close();
  return context.getImageData(0, 0, width, height);
}

/** `like` is a sample of the same input. */
export function toTensor({ data }: ImageData, recipe: ImagePreprocessing, like: HostTensor): HostTensor {
  const size = (data.length / 4) * recipe.scale.length;
  const values = new Float32Array(like.values.length);
  eachValue(recipe, (at, pixel, colour, channel) => {
    const grey = (): number => LUMA.reduce((sum, share, each) => sum + share * (data[4 * pixel + each] ?? 0), 0);
    const level = recipe.channels === "grey" ? grey() : (data[4 * pixel + colour] ?? 0);
    values[at] = level * (recipe.scale[channel] ?? 1) + (recipe.offset[channel] ?? 0);
  });
  for (let start = size; start < values.length; start += size) values.copyWithin(start, 0, size); // a fixed batch
  return { ...like, values: like.dtype === "int32" ? Int32Array.from(values, Math.round) : values };
}

export function toPixels({ values }: HostTensor, recipe: ImagePreprocessing): ImageData {
  const image = new ImageData(recipe.width, recipe.height);
  image.data.fill(255);
  eachValue(recipe, (at, pixel, colour, channel) => {
    const level = (Number(values[at]) - (recipe.offset[channel] ?? 0)) / (recipe.scale[channel] ?? 1);
    if (recipe.channels === "grey") image.data.fill(level, 4 * pixel, 4 * pixel + 3);
    else image.data[4 * pixel + colour] = level;
  });
  return image;
}

/** Visits each place in the tensor, with its pixel, its place among red, green and blue, and its channel. */
function eachValue(
  recipe: ImagePreprocessing,
  visit: (at: number, pixel: number, colour: number, channel: number) => void,
): void {
  const [pixels, channels] = [recipe.width * recipe.height, recipe.scale.length];
  for (let pixel = 0; pixel < pixels; pixel++) {
    for (let channel = 0; channel < channels; channel++) {
      const at = recipe.channels_first ? channel * pixels + pixel : pixel * channels + channel;
      visit(at, pixel, recipe.channels === "bgr" ? 2 - channel : channel, channel);
    }
  }
}
