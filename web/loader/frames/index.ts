// From a frame of video to the model's input without leaving the GPU, by the filters of runtime/pictures/.
import { type Placement, placement } from "../../runtime/pictures/placement";
import type { ImageSettings } from "../../runtime/pictures/settings";
import type { Painting } from "../../runtime/run/backend";
import type { Gpu } from "../running";
import { onWebgl } from "./webgl";
import { onWebgpu } from "./webgpu";

export type Frame = HTMLVideoElement | VideoFrame;

/** The data is the caller's to destroy. Null if this browser's GPU cannot take the frame. */
type Resizer = (frame: Frame) => Promise<{ data: GPUBuffer | Painting; placement: Placement } | null>;

/** Null if the settings need a step that only JavaScript has. */
export async function frameResizer(gpu: Gpu, image: ImageSettings, isWhole: boolean): Promise<Resizer | null> {
  const { filter = "bilinear", mask } = image;
  if ((filter !== "bilinear" && filter !== "bicubic") || mask) return null;
  const resize = "paint" in gpu ? onWebgl(gpu, image, filter, isWhole) : await onWebgpu(gpu, image, filter, isWhole);
  return async (frame) => {
    const [width, height] =
      "videoWidth" in frame ? [frame.videoWidth, frame.videoHeight] : [frame.displayWidth, frame.displayHeight];
    if (!width || !height) return null;
    const placed = placement(width, height, image);
    const data = await resize(frame, placed);
    return data && { data, placement: placed };
  };
}
