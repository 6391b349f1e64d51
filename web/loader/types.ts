// What a shipped model's `load` gives. `ship` copies this file into the package, as the start of its types.

/** A photo, a drawing or a frame of video. It is resized and scaled as in Python. */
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
  /** Logits have been through the model's softmax or sigmoid. */
  probability: number;
}

/** The output that the model's labels belong to. */
export interface LabelledOutput extends Output {
  /** The first item's best class. */
  label: string;
  /** All of the first item's, best first. */
  classes: Class[];
  /** Each item's best class. */
  labels: string[];
}

export interface TextPair {
  text: string;
  text_pair: string;
}

export interface Question {
  question: string;
  context: string;
}

export interface Scored {
  label: string;
  score: number;
}

/** The labels that were given, best first, with their scores. */
export interface LabelScores {
  labels: string[];
  scores: number[];
}

export interface Entity {
  entity_group: string;
  /** As the tokenizer spells it. `text.slice(start, end)` is as it was written. */
  word: string;
  start: number;
  end: number;
  score: number;
}

/** The part of a context that answers a question. */
export interface Span {
  answer: string;
  start: number;
  end: number;
  score: number;
}

export interface Suggestion {
  token: number;
  token_str: string;
  score: number;
}

export interface Detection extends Scored {
  /** In the picture's own pixels. */
  box: { xmin: number; ymin: number; xmax: number; ymax: number };
}

/** One value for each of the picture's pixels, row by row. */
export interface Plane<Data> {
  data: Data;
  width: number;
  height: number;
}

export interface Segment {
  label: string;
  score: null;
  /** 255 where the class is, and 0 elsewhere. */
  mask: Plane<Uint8Array>;
}

export interface Depth {
  predicted_depth: Plane<Float32Array>;
  /** The same from 0 to 255. */
  depth: Plane<Uint8Array>;
}

export interface ClassOptions {
  /** Keeps only so many of the best. */
  topK?: number;
}

export interface LabelOptions extends ClassOptions {
  labels: readonly string[];
  /** Scores each label by itself, so that several may be true. */
  multiLabel?: boolean;
  /** By default, "This example is {}." */
  hypothesisTemplate?: string;
}

export interface DetectionOptions {
  /** A box must score above it. By default 0.5, or 0.25 for YOLO. */
  threshold?: number;
}

export interface Answerer<Task, Input, Options, Answer> {
  /** What the model is for. Null if it has no task, and so only `predict`. */
  readonly task: Task;
  /** From a raw input to the result, as Python's pipeline gives it. An array of inputs gives an array of answers. */
  answer(input: Input, options?: Options): Promise<Answer>;
  answer(inputs: readonly Input[], options?: Options): Promise<Answer[]>;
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
