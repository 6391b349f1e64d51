import type { Inputs, Output } from "../runtime/index";
import type { Fetch } from "../runtime/model/download";
import type { WebGlBackend } from "../runtime/webgl/backend";
import type { Description, Files } from "./description";
import type { LoadOptions, Predictor } from "./types";

export type Gpu = GPUDevice | WebGlBackend;

export interface Start extends Pick<LoadOptions, "backend" | "threads" | "signal"> {
  description: Description;
  files: Files;
  /** It takes a file's name. */
  fetch: Fetch;
  onProgress?(bytes: number): void;
}

/** Only our runtime has any `entry` but the main one. */
export type Run = (inputs: Inputs, entry?: string) => Promise<Record<string, Output>>;

/** A way to run a model that carries its state from one call to the next. */
export interface Stream {
  run: Run;
  reset(): void;
}

/** A shipped model, loaded on either runtime. */
export interface RunningModel extends Pick<Predictor<never, never>, "runtime" | "backend" | "dispose"> {
  metadata: Record<string, unknown>;
  /** Set if our runtime runs it on one. Inputs are then best prepared there. */
  gpu?: Gpu;
  /** Any state is among its inputs and outputs. */
  run: Run;
  /** Set if the model has state, and the backend can be trusted with it. */
  stream?: Stream;
}
