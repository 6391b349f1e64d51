// What the file of each task must export.
import type { Inputs, Output } from "../../runtime/index";
import type { Interface } from "../description";
import type { Feeder } from "../feeding";
import type { Task } from "../task";

export interface Setting<Name extends Task["name"] = Task["name"]> extends Feeder, Pick<Interface, "columns"> {
  task: Task & { name: Name };
  labels: readonly string[] | null;
}

export interface Options {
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
  options: (keyof Options)[];
  prepare(input: unknown, options: Options): Promise<Prepared<Context>>;
  finish(outputs: Runs, context: Context, options: Options): unknown;
}
