// Checks a shard against the SHA-256 that model.json records for it, in base64.
import { TensorlapError } from "../errors.js";

/** A page that is no secure context has no `crypto.subtle`. There the browser checks the hash as it fetches. */
export const checkingAsItFetches = (hash: string | undefined): RequestInit =>
  hash && !globalThis.crypto?.subtle ? { integrity: `sha256-${hash}` } : {};

/** Has read the bytes by the time that it returns, so the caller may then overwrite them. */
export async function checkHash(url: URL | string, bytes: BufferSource, hash: string | undefined): Promise<void> {
  const digest = hash && (await globalThis.crypto?.subtle?.digest("SHA-256", bytes));
  if (!digest || btoa(String.fromCharCode(...new Uint8Array(digest))) === hash) return;
  throw new TensorlapError(
    "download",
    `${url} is damaged, or of another version: its hash is not the one in model.json. Copy the model's files again.`,
  );
}
