// From pictures to the model's input: on the GPU for a frame of video, and otherwise in JavaScript.
import type { Inputs } from "../runtime/index";
import { kindOf } from "../runtime/inputs";
import type { Placement } from "../runtime/pictures/placement";
import { batchOf, type Item, itemOf, shapeOf } from "../runtime/pictures/preparing";
import type { ImageSettings } from "../runtime/pictures/settings";
import type { Port } from "./description";
import type { Frame } from "./frames/index";
import type { Gpu } from "./running";
import type { Picture } from "./types";

/** `placement` is the first picture's. */
export type PictureReader = (pictures: Picture[]) => Promise<{ inputs: Inputs; placement: Placement }>;

const isFrame = (picture: unknown): picture is Frame => ["HTMLVideoElement", "VideoFrame"].includes(kindOf(picture));

export async function pictureReader(image: ImageSettings, port: Port, gpu?: Gpu): Promise<PictureReader> {
  const takesOneFrame = gpu && (port.shape?.[0] ?? 1) === 1;
  const resize =
    takesOneFrame && (await (await import("./frames/index")).frameResizer(gpu, image, port.dtype === "int32"));
  return async (pictures) => {
    const frame = resize && pictures.length === 1 && isFrame(pictures[0]) && (await resize(pictures[0]));
    if (frame) {
      const { data, placement } = frame;
      return {
        inputs: { [image.input]: { data: data as GPUBuffer, shape: shapeOf(port, image, placement, 1) } },
        placement,
      };
    }
    const items = await Promise.all(pictures.map((picture) => itemOf(picture, image)));
    return { inputs: batchOf(items, image, port), placement: (items[0] as Item).placement };
  };
}
