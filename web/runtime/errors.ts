/**
 * - `unsupported`: the model has something that this runtime does not run. TF.js may.
 * - `unavailable`: this browser lacks the backend.
 * - `download`: a file could not be fetched, or is cut short.
 * - `model`: the files are not a valid model.
 * - `input`: an input or option is wrong.
 * - `memory`: a tensor does not fit the device.
 * - `shader`: a shader did not compile.
 * - `lost`: the device was lost.
 * - `device`: the device refused some other work.
 * - `disposed`: the model was used after `dispose`.
 */
export type ErrorCode =
  "unsupported" | "unavailable" | "download" | "model" | "input" | "memory" | "shader" | "lost" | "device" | "disposed";

/** What `load` and `run` reject with. */
export class TensorlapError extends Error {
  override readonly name = "TensorlapError";
  readonly code: ErrorCode;
  /** The one that `load` had started, if it is `load` that failed. */
  backend?: string;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** A file did not arrive, which says nothing against those that did. */
export class TransferError extends TensorlapError {
  constructor(message: string) {
    super("download", message);
  }
}

/** For a part of the runtime that is fetched only when a model needs it. */
export function notFetched(error: unknown): never {
  const advice = "Serve all of the runtime's files together";
  throw new TransferError(`Some of the runtime's code could not be fetched: ${messageOf(error)}. ${advice}.`);
}

export const disposal = (): TensorlapError =>
  new TensorlapError("disposed", "The model has been disposed of. Load it again.");

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
