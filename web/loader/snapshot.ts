// An input as it is at the moment of a call, in a form that can be transferred to a worker.
//
// The caller keeps their own arrays and pictures, and may change them as soon as the call has returned.
import { messageOf, TensorlapError } from "../runtime/errors";
import { kindOf } from "../runtime/inputs";
import type { Picture } from "./types";

const PICTURES =
  /^(Blob|File|Image(Bitmap|Data)|(HTML(Image|Canvas|Video)|SVGImage)Element|OffscreenCanvas|VideoFrame)$/;

export const isPicture = (value: unknown): value is Picture => PICTURES.test(kindOf(value));

export interface Snapshot {
  input: unknown;
  /** Those that were made for it, and are to be closed. */
  pictures: (ImageBitmap | VideoFrame)[];
  /** The address of each <img>, whose file may say how the picture is turned. */
  sources: Map<ImageBitmap, string>;
}

/** With `keepsFrames`, a video gives a frame, which a GPU reads where it lies. `name` is that of the input for pictures. */
export async function snapshotOf(given: unknown, name: string, keepsFrames: boolean): Promise<Snapshot> {
  const snapshot: Snapshot = { input: undefined, pictures: [], sources: new Map() };
  const pending: Promise<unknown>[] = [];

  async function pictureOf(picture: Picture): Promise<Picture> {
    const kind = kindOf(picture);
    let image = kind === "HTMLImageElement" ? (picture as HTMLImageElement) : null;
    if (image && !image.complete) {
      // A lazy one would not load until it was scrolled to.
      if (image.loading === "lazy") image = Object.assign(image.cloneNode() as HTMLImageElement, { loading: "eager" });
      await image.decode();
    }
    const isFrame = kind === "VideoFrame" || (keepsFrames && kind === "HTMLVideoElement" && "VideoFrame" in globalThis);
    const own = isFrame
      ? new VideoFrame(picture as VideoFrame)
      : await createImageBitmap(image ?? picture, { colorSpaceConversion: "none", premultiplyAlpha: "none" });
    snapshot.pictures.push(own);
    if (image) snapshot.sources.set(own as ImageBitmap, image.currentSrc);
    return own;
  }

  const holder = plainCopy([given], (picture, place) => pending.push(pictureOf(picture).then(place))) as unknown[];
  for (const outcome of await Promise.allSettled(pending)) {
    if (outcome.status === "fulfilled") continue;
    discard(snapshot);
    throw new TensorlapError("input", `The input ${name} cannot be read as a picture: ${messageOf(outcome.reason)}`);
  }
  return { ...snapshot, input: holder[0] };
}

/** Of an array or an object, without its functions or proxies. `onPicture` is to put a copy in each picture's place. */
export function plainCopy(
  given: object,
  onPicture?: (picture: Picture, place: (copy: Picture) => void) => void,
): object {
  const copy = (Array.isArray(given) ? [...given] : { ...given }) as Record<string, unknown>;
  for (const key in copy) {
    const value = copy[key];
    if (typeof value === "function") copy[key] = null;
    if (typeof value !== "object") continue;
    const kind = kindOf(value);
    if (kind === "Object" || kind === "Array") copy[key] = plainCopy(value as object, onPicture);
    else if (ArrayBuffer.isView(value)) copy[key] = kind === "DataView" ? null : Uint8Array.prototype.slice.call(value);
    else if (kind === "ImageData") copy[key] = structuredClone(value);
    else if (isPicture(value) && !(value instanceof Blob)) onPicture?.(value, (own) => (copy[key] = own));
  }
  return copy;
}

export function discard({ pictures }: Snapshot): void {
  for (const picture of pictures) picture.close();
}

/** Those of all the typed arrays within a value. */
export function buffersIn(value: unknown, found = new Set<ArrayBuffer>()): Set<ArrayBuffer> {
  if (ArrayBuffer.isView(value)) found.add(value.buffer as ArrayBuffer);
  else if (value && typeof value === "object") for (const each of Object.values(value)) buffersIn(each, found);
  return found;
}
