// What `ship` tells the loader. The server's shipping/description.py writes it.
import type { DType } from "../runtime/arrays";
import type { ImageSettings } from "../runtime/pictures/settings";
import type { Task } from "./task";
import type { Predictor } from "./types";

export type Backend = Predictor<never, never>["backend"];

export interface Port {
  name: string;
  dtype: DType;
  shape: (number | null)[] | null;
}

export interface Recipe {
  runtime: "tensorlap" | "tfjs";
  backend: Backend;
  flags: Record<string, boolean | number | string>;
  precompile: boolean;
  readback: "async" | "sync";
  threads: number | null;
  tiling: "hardware" | "software" | null;
}

/** All that preparing an input and finishing an answer depend on, beside the metadata in model.json. */
export interface Interface {
  task: Task | null;
  inputs: Port[];
  image: ImageSettings | null;
  /** By input, the titles along its last axis. */
  columns: Record<string, string[]>;
  text: { kind: "keras" | "hugging_face"; input: string; ports: string[] }[];
  /** The inputs and outputs that carry state. */
  state: string[];
}

export interface Description extends Interface {
  name: string;
  layout: "graph" | "layers";
  outputs: Port[];
  /** Why its answers may not be Python's, if an earlier release converted it. */
  outdated: string | null;
  recipe: Recipe | null;
  /** TF.js's backends that can run it, best first. Empty if the package has no TF.js. */
  tfjs: Backend[];
}

/** The package's files, by the names that a bundle and TF.js have for them. */
export type Files = Record<string, URL | string>;
