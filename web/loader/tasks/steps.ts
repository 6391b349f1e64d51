// What the file of each task must export.
import type { Inputs, Output } from "../../runtime/index";
import type { Interface } from "../description";
import type { Feeder } from "../feeding";
import type { Run } from "../running";
import type { Task } from "../task";
import type { Piece, SpeechOptions, WritingOptions } from "../types";

/** What a task that writes text runs its model by. */
export interface Runner {
  run: Run;
  /** Starts the model anew if the error was a fault of the GPU that can be gone round. Otherwise it throws it. */
  recover(error: unknown): Promise<void>;
}

export interface Setting<Name extends Task["name"] = Task["name"]> extends Feeder, Pick<Interface, "columns"> {
  task: Task & { name: Name };
  labels: readonly string[] | null;
  metadata: Record<string, unknown>;
  runner: Runner;
}

export interface Options extends WritingOptions, SpeechOptions {
  topK?: number;
  threshold?: number;
  labels?: string[];
  multiLabel?: boolean;
  hypothesisTemplate?: string;
}

export type Outputs = Record<string, Output>;

/** One for each time that the model ran. */
export type Runs = [Outputs, ...Outputs[]];

export interface Prepared<Context> {
  /** One for each time that the model must run. */
  inputs: Inputs[];
  context: Context;
}

export interface Steps<Context = unknown> {
  /** The options that it takes. */
  options: ("topK" | "threshold" | "labels" | "multiLabel" | "hypothesisTemplate")[];
  prepare(input: unknown, options: Options): Promise<Prepared<Context>>;
  finish(outputs: Runs, context: Context, options: Options): unknown;
}

/** Null is a step that writes nothing, at which the work can be stopped. */
export type Writing<Answer = unknown> = AsyncGenerator<Piece | null, Answer>;

/** In place of `Steps`, for a task that runs its model once for each token. */
export interface WritingSteps {
  write(input: unknown, options: Options): Writing<{ answer: unknown; isTruncated: boolean }>;
  /** Reads the input, and gives the scores for each token of a continuation that is fixed. It is for checks and timing. */
  follow(input: unknown, options: Options): Promise<Following>;
}

export interface Following {
  prompt: number[];
  /** After the prompt and so many further tokens. */
  scoresAfter(tokens: number[]): Promise<Float32Array>;
  bestAfter(tokens: number[]): Promise<number>;
  textOf(tokens: number[]): string;
}
