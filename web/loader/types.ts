// What a shipped model's `load` gives. `ship` copies this file into the package, as the start of its types.

/** A photo, a drawing or a frame of video. It is resized and scaled as the model's samples were. */
export type Picture = ImageBitmapSource;

export type Data = Float32Array | Int32Array | Uint8Array | string[];
export type Nested = number | boolean | string | readonly Nested[];

/** Flat in a typed array, nested in plain ones, or with a shape. For one item, the batch's axis may be left out. */
export type Values = ArrayBufferView | Nested | { data: ArrayLike<number | string>; shape: readonly number[] };

export interface Output {
  /** Flat, and row-major. */
  data: Data;
  shape: readonly number[];
}

export interface Class {
  label: string;
  /** From 0 to 1. Logits have been through a softmax, or a lone one through a sigmoid. */
  probability: number;
}

/** An output that the model's labels fit. */
export interface LabelledOutput extends Output {
  /** The first item's best class. */
  label: string;
  /** All of the first item's, best first. */
  classes: Class[];
  /** Each item's best class. */
  labels: string[];
}

export interface LoadOptions {
  /** By default, WebGPU if there is a real GPU and the model has enough work for it, and otherwise WASM. */
  backend?: "webgpu" | "wasm";
  /** The most threads that WASM may use, if the page is cross-origin isolated. */
  threads?: number;
  /** In place of the global one: for headers, credentials or a cache. */
  fetch?: (url: string, init?: RequestInit) => Promise<Response>;
}

export interface Predictor<Inputs, Outputs> {
  /** A model with one input also takes that alone. Calls run in the order that they were made. */
  predict(inputs: Inputs): Promise<Outputs>;
  /** Starts a new stream, if the model carries state from one call to the next. */
  reset(): void;
  dispose(): void;
  readonly labels: readonly string[] | null;
  readonly runtime: "tensorlap" | "tfjs";
  readonly backend: "webgpu" | "webgl" | "wasm" | "cpu";
}
