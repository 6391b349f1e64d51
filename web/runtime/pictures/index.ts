// From pictures to a model's input, by the settings that the converter leaves in its metadata. It needs no runtime.
import { TensorlapError } from "../errors.js";
import type { Tensor } from "../inputs.js";
import { batchOf, itemOf, type PicturePort } from "./preparing.js";
import type { ImageSettings } from "./settings.js";

/**
 * `metadata` is the model's `userDefinedMetadata`, and `port` has the `dtype` and `shape` of the input that takes
 * pictures. Gives that input by name, with its mask if the model has one.
 */
export async function preparePictures(
  pictures: ImageBitmapSource | readonly ImageBitmapSource[],
  metadata: Record<string, unknown>,
  port: PicturePort,
): Promise<Record<string, Tensor>> {
  const image = (metadata?.tensorlap as { image?: ImageSettings })?.image;
  if (!image) throw new TensorlapError("input", "The model takes no picture. Convert it with --image-range.");
  const batch = [pictures].flat() as ImageBitmapSource[];
  if (!batch.length) throw new TensorlapError("input", `The input ${image.input} was given no picture.`);
  return batchOf(await Promise.all(batch.map((picture) => itemOf(picture, image))), image, port);
}
