// Checks a file against the SHA-256 that model.json records for it, in base64.
import { TensorlapError } from "../errors.js";

/** A page that is no secure context has no `crypto.subtle`. There the browser checks the hash as it fetches. */
export const checkingAsItFetches = (hash: string | undefined): RequestInit =>
  hash && !globalThis.crypto?.subtle ? { integrity: `sha256-${hash}` } : {};

export async function checkHash(url: URL | string, bytes: BufferSource, hash: string | undefined): Promise<void> {
  if (hash && globalThis.crypto?.subtle) checkDigest(url, await crypto.subtle.digest("SHA-256", bytes), hash);
}

export function checkDigest(url: URL | string, digest: ArrayBuffer, hash: string): void {
  if (btoa(String.fromCharCode(...new Uint8Array(digest))) === hash) return;
  throw new TensorlapError(
    "download",
    `${url} is damaged, or of another version: its hash is not the one in model.json. Copy the model's files again.`,
  );
}
