// From any kind of picture to its pixels, upright and opaque.
import { messageOf, TensorlapError } from "../errors.js";
import { kindOf } from "../inputs.js";
import { type Turned, upright, withoutOrientation } from "./orientation.js";
import type { Pixels } from "./resample.js";
import type { ImageSettings } from "./settings.js";

/** The converter has the same limit. */
const MOST_PIXELS = 2 ** 27;
/** Safari's canvases hold no more than its square, so a larger picture is read in tiles. */
const TILE = 4096;
const AS_STORED: ImageBitmapOptions = { colorSpaceConversion: "none", premultiplyAlpha: "none" };

/** What is needed of an <img>, which a worker has no type for. */
interface ImageElement {
  complete: boolean;
  currentSrc: string;
  decode(): Promise<void>;
}

let context: OffscreenCanvasRenderingContext2D | null;

function refuse(problem: string): never {
  throw new TensorlapError("input", problem);
}

/** A canvas or a video has been read by the time that this returns. */
export async function pixelsOf(picture: ImageBitmapSource, image: ImageSettings): Promise<Pixels> {
  const [bitmap, orientation] = await decoded(picture).catch((error) =>
    refuse(`The input ${image.input} cannot be read as a picture: ${messageOf(error)}`),
  );
  try {
    const { width, height } = bitmap;
    if (width * height > MOST_PIXELS) {
      refuse(`The input ${image.input} has ${width}×${height} pixels, and the limit is ${MOST_PIXELS}. Shrink it.`);
    }
    const isOnWhite = image.transparency !== "ignored";
    let data = drawn(bitmap, isOnWhite, image.input);
    if (!isOnWhite && !isOpaque(data)) data = coloursUnderAlpha(bitmap, image.input);
    return upright({ data, width, height, origin: 0, right: 4, down: 4 * width }, orientation);
  } finally {
    bitmap.close();
  }
}

async function decoded(picture: ImageBitmapSource): Promise<[bitmap: ImageBitmap, orientation: number]> {
  const kind = kindOf(picture);
  let turned: Turned | null = null;
  // The bitmap that a package takes of an <img> has that element's fields.
  if (kind === "HTMLImageElement" || (kind === "ImageBitmap" && "currentSrc" in picture))
    turned = await turnedSourceOf(picture as unknown as ImageElement);
  else if (kind === "Blob" || kind === "File") turned = await withoutOrientation(picture as Blob);
  return [await createImageBitmap(turned?.file ?? picture, AS_STORED), turned?.orientation ?? 1];
}

/** An element does not tell its EXIF, so its file is asked for again, which the browser's cache answers. */
async function turnedSourceOf(element: ImageElement): Promise<Turned | null> {
  if (!element.complete) await element.decode();
  if (/^data:image\/(?!webp|png)|\.(jpe?g|gif|svg|avif)($|[?#])/i.test(element.currentSrc)) return null;
  return fetch(element.currentSrc, { cache: "force-cache" })
    .then((response) => response.blob())
    .then(withoutOrientation)
    .catch(() => null);
}

function drawn(bitmap: ImageBitmap, isOnWhite: boolean, name: string): Uint8ClampedArray {
  const { width, height } = bitmap;
  const tile = (left: number, top: number): ImageData => {
    context ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    if (!context) refuse("This browser cannot draw off screen.");
    const size = { width: Math.min(TILE, width - left), height: Math.min(TILE, height - top) };
    Object.assign(context.canvas, size);
    context.fillStyle = isOnWhite ? "white" : "transparent";
    context.fillRect(0, 0, size.width, size.height);
    context.drawImage(bitmap, -left, -top);
    try {
      return context.getImageData(0, 0, size.width, size.height);
    } catch {
      context = null;
      return refuse(`The input ${name} is from another site. Give its element the attribute crossorigin.`);
    }
  };
  if (width <= TILE && height <= TILE) return tile(0, 0).data;
  const all = new Uint8ClampedArray(4 * width * height);
  for (let top = 0; top < height; top += TILE) {
    for (let left = 0; left < width; left += TILE) {
      const part = tile(left, top);
      for (let row = 0; row < part.height; row++) {
        all.set(part.data.subarray(4 * row * part.width, 4 * (row + 1) * part.width), 4 * ((top + row) * width + left));
      }
    }
  }
  return all;
}

function isOpaque(data: Uint8ClampedArray): boolean {
  for (let alpha = 3; alpha < data.length; alpha += 4) if (data[alpha] !== 255) return false;
  return true;
}

/** A canvas forgets the colour of a transparent pixel, which Pillow keeps. So does a texture. */
function coloursUnderAlpha(bitmap: ImageBitmap, name: string): Uint8ClampedArray {
  const gl = new OffscreenCanvas(1, 1).getContext("webgl");
  const data = new Uint8ClampedArray(4 * bitmap.width * bitmap.height);
  if (gl) {
    const texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, bitmap);
    gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
    gl.readPixels(0, 0, bitmap.width, bitmap.height, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(data.buffer));
    const isRead = gl.getError() === gl.NO_ERROR;
    gl.getExtension("WEBGL_lose_context")?.loseContext();
    if (isRead) return data;
  }
  return refuse(
    `The input ${name} has transparent parts, whose colours this browser cannot read. Give it a background.`,
  );
}
