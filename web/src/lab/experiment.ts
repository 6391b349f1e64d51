// What an experiment's file gives: code for the worker, and words for the page.
import type { Tensor } from "@tensorflow/tfjs-core";
import type { Tf } from "../../loader/tfjs/library";
import type { Backend, Estimate, Recipe, Result } from "../api/types";

export type Values = Float32Array | Int32Array;

/** The timed region, from an array to the answer. A tensor that it returns is read back within the time. */
export type Step = (input: Values) => Tensor | Values | Promise<Values>;

export interface Variant {
  title: string;
  /** Default: WebGPU, WebGL and WASM. */
  backends?: readonly Backend[];
  /** Makes what stays from one step to the next. */
  prepare(tf: Tf, size: number): Step;
  /** The independent answer, in plain JavaScript and double precision. */
  expected(input: Values, size: number): ArrayLike<number>;
}

/** A run whose answers matched. */
export interface Point {
  run: Result;
  /** Its backend, in words. */
  series: string;
  variant: string;
  size: number;
  time: Estimate;
}

export interface Experiment {
  name: string;
  question: string;
  about: string;
  sizes: readonly number[];
  /** For the chart's axis, and for a sentence. */
  sizeTitle: string;
  atSize(size: number): string;
  input(size: number, seed: number): Values;
  variants: readonly Variant[];
  /** The ways to start a backend that are tried. Default: its defaults. */
  recipes?(backend: Backend, cores: number): Recipe[];
  /** Shown in place of times. */
  rate?: { unit: string; workOf(size: number): number };
  /** What the page draws from an answer. */
  exhibit?: { kind: "curve" | "picture"; of(answer: Values, size: number): number[] };
  /** What this device showed, a sentence at a time. */
  conclude(points: readonly Point[]): string[];
}

/** For a step that reads results itself: starts the work at once, and frees it when it has been read. */
export function readBack(tf: Tf, work: () => Tensor): Promise<Float32Array> {
  const result = tf.keep(tf.tidy(work));
  return result.data<"float32">().finally(() => result.dispose());
}
