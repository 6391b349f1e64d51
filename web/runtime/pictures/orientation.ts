// Browsers turn a JPEG as its EXIF says, but not a WebP, and a PNG only in some. Pillow turns them all. So the EXIF is
// taken out of those files, and the turn is made here.
import { type Pixels, transposed } from "./resample.js";

const ORIENTATION_TAG = 0x0112;

export interface Turned {
  /** It has no EXIF left. */
  file: Blob;
  /** EXIF's number, from 2 to 8. */
  orientation: number;
}

/** Null unless it is a WebP or a PNG that is stored turned or mirrored. */
export async function withoutOrientation(file: Blob): Promise<Turned | null> {
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 12).arrayBuffer()));
  const isWebp = start.startsWith("RIFF") && start.endsWith("WEBP");
  if (!isWebp && !start.startsWith("\x89PNG")) return null;
  const bytes = new Uint8Array(await file.arrayBuffer());
  const view = new DataView(bytes.buffer);
  // Both are lists of chunks. A WebP's has its name and then its length, and a PNG's the reverse, and a checksum.
  for (let chunk = isWebp ? 12 : 8; chunk + 8 <= bytes.length; ) {
    const [name, length] = isWebp ? [chunk, view.getUint32(chunk + 4, true)] : [chunk + 4, view.getUint32(chunk)];
    const end = chunk + 8 + length + (isWebp ? length % 2 : 4);
    if (String.fromCharCode(...bytes.subarray(name, name + 4)).toUpperCase() === "EXIF") {
      const orientation = orientationIn(bytes.slice(chunk + 8, chunk + 8 + length));
      if (orientation < 2 || orientation > 8) return null;
      const parts = isWebp ? [bytes.fill(0, chunk + 8, end)] : [bytes.subarray(0, chunk), bytes.subarray(end)];
      return { file: new Blob(parts), orientation };
    }
    chunk = end;
  }
  return null;
}

function orientationIn(exif: Uint8Array): number {
  const hasPrefix = exif[0] === "E".charCodeAt(0);
  const tiff = new DataView(exif.buffer, hasPrefix ? Math.min("Exif\0\0".length, exif.length) : 0);
  try {
    const isLittle = tiff.getUint8(0) === "I".charCodeAt(0);
    const table = tiff.getUint32(4, isLittle);
    for (let count = tiff.getUint16(table, isLittle), entry = table + 2; count > 0; count--, entry += 12) {
      if (tiff.getUint16(entry, isLittle) === ORIENTATION_TAG) return tiff.getUint16(entry + 8, isLittle);
    }
  } catch {
    // Pillow too passes over EXIF that is cut short.
  }
  return 1;
}

export function upright(stored: Pixels, orientation: number): Pixels {
  let pixels = orientation > 4 ? transposed(stored) : stored;
  if ([2, 3, 6, 7].includes(orientation)) {
    pixels = { ...pixels, origin: pixels.origin + (pixels.width - 1) * pixels.right, right: -pixels.right };
  }
  if ([3, 4, 7, 8].includes(orientation)) {
    pixels = { ...pixels, origin: pixels.origin + (pixels.height - 1) * pixels.down, down: -pixels.down };
  }
  return pixels;
}
