// What `ship` tells the loader. The server's shipping/description.py writes it.
import type { DType } from "../runtime/arrays";
import type { Tiling } from "../runtime/options";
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
  tiling: Tiling | null;
  half: boolean;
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

export const needsTfjs = ({ recipe, layout }: Description): boolean =>
  recipe?.runtime === "tfjs" || layout === "layers";

/** Whether it runs its model once for each token. */
export const writes = (task: Task | null): boolean => Boolean(task && "decoding" in task && task.decoding);

/** The addresses of the package's files, by the names that a bundle and TF.js have for them. */
export type Files = Record<string, string>;

/** What only a package knows of itself. */
export interface Shipment {
  /** Its name on npm. */
  name: string;
  /** Each file's path in the package. */
  paths: Record<string, string>;
  /** The sizes of those that are the model's. */
  bytes: Record<string, number>;
  /** The paths of the worker's script and of its parts, the script's first. */
  worker: string[];
  reporting: Reporting | null;
}

export interface Reporting {
  /** The key is part of it. */
  url: string;
  /** The model's id. */
  bundle: string;
}
