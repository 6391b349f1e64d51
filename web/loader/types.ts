// What a shipped model's `load` gives. `ship` copies this file into the package, as the start of its types.

/** A photo, a drawing or a frame of video. It is resized and scaled as in Python. */
export type Picture = ImageBitmapSource;

/** A recording at any rate and with any channels. Bare samples must be at the model's own rate, from -1 to 1. */
export type Sound = Blob | AudioBuffer | Float32Array | { array: ArrayLike<number>; sampling_rate: number };

export interface Message {
  role: string;
  content: string;
}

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

export interface Written {
  text: string;
}

/** One for each token. Its text is whole characters, and is empty while one is unfinished. */
export interface Piece extends Written {
  token: number;
}

export interface Transcript extends Written {
  /** With the option `returnTimestamps`. Each starts and ends at so many seconds. */
  chunks?: { timestamp: [start: number, end: number]; text: string }[];
  /** The code of the language that a model of several took it for. */
  language?: string;
}

/** Each is by default as the model's generation config has it. */
export interface WritingOptions {
  /** Failing that, 256. */
  maxNewTokens?: number;
  /** 0 takes the likeliest token each time. */
  temperature?: number;
  /** Samples among only so many of the likeliest tokens. 0 is for all. */
  topK?: number;
  /** Samples among the fewest tokens that together are so likely. */
  topP?: number;
  /** Above 1, a token that has come before is less likely. */
  repetitionPenalty?: number;
  /** The same seed gives the same text. */
  seed?: number;
  /** The text ends just before the first of these. */
  stopStrings?: readonly string[];
  /** False works the whole prompt again, even if the last call began alike. */
  reuseCache?: boolean;
  /** True cuts a prompt that is too long. By default that is refused. */
  truncate?: boolean;
}

export interface SpeechOptions {
  /** A code such as "de". By default it is detected. */
  language?: string;
  /** "translate" writes English. */
  task?: "transcribe" | "translate";
  returnTimestamps?: boolean;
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

export interface CallOptions {
  /** The call then rejects with the signal's reason, and is skipped if it has not begun. */
  signal?: AbortSignal;
  /** Called if a text was longer than the model takes and so was truncated, or if an answer filled the context. */
  onTruncated?(): void;
}

type WithCallOptions<Options> = [Options] extends [never] ? CallOptions : Options & CallOptions;

export interface Progress {
  /** In bytes, before compression. Those from the cache count too. */
  loaded: number;
  total: number;
}

export interface Fallback {
  /** A backend, or "worker". */
  from: string;
  /** A backend, or "page". It is the same backend if a lost GPU was started again. */
  to: string;
  /** Such as "lost", "memory", "shader" or "unavailable". */
  code: string;
  reason: string;
}

export interface Answerer<Task, Input, Options, Answer> {
  /** What the model is for. Null if it has no task, and so only `predict`. */
  readonly task: Task;
  /** From a raw input to the result, as Python's pipeline gives it. An array of inputs gives an array of answers. */
  answer(input: Input, options?: WithCallOptions<Options>): Promise<Answer>;
  answer(inputs: readonly Input[], options?: WithCallOptions<Options>): Promise<Answer[]>;
}

export interface Writer<Input, Options> {
  /** Gives the text as it is written. Leaving the loop stops the model. */
  generate(input: Input, options?: Options & CallOptions): AsyncIterableIterator<Piece>;
}

export interface LoadOptions {
  /** By default, a real GPU if the model is faster there, and otherwise WASM. */
  backend?: "webgpu" | "webgl" | "wasm";
  /** The most threads that WASM may use, if the page is cross-origin isolated. */
  threads?: number;
  /** False runs the model on the thread that calls it. By default it runs in a worker, where a page can start one. */
  worker?: boolean;
  /** The address of a folder, as on a CDN, that holds the files of the package's folder `model`. */
  baseUrl?: string | URL;
  /** In place of the global one, for the model's files: for headers or credentials. */
  fetch?: (url: string, init?: RequestInit) => Promise<Response>;
  /** False keeps the model's files out of Cache Storage. */
  cache?: boolean;
  /** Stops the load, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
  /** Called when the model has gone round a fault, at any time in its life. */
  onFallback?(fallback: Fallback): void;
  /** For a package that was shipped with --report-to: the share of loads that report, from 0 to 1, or false for none. */
  report?: number | boolean;
}

export interface Predictor<Inputs, Outputs> {
  /** A model with one input also takes that alone. Calls run in the order that they were made. */
  predict(inputs: Inputs, options?: CallOptions): Promise<Outputs>;
  /** Starts a new stream, if the model carries state from one call to the next. */
  reset(): void;
  dispose(): void;
  readonly labels: readonly string[] | null;
  readonly runtime: "tensorlap" | "tfjs";
  readonly isInWorker: boolean;
  /** It changes if the model falls back. */
  readonly backend: "webgpu" | "webgl" | "wasm" | "cpu";
}
