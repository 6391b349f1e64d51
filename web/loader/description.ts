// What `ship` tells the loader. The server's shipping/description.py writes it.
import type { Backend, Manifest, Recipe } from "../src/api/types";

export interface Description
  extends Pick<Manifest, "name" | "layout" | "inputs" | "outputs" | "image" | "columns" | "text"> {
  /** The outputs that are known not to be probabilities. */
  logits: string[];
  /** The inputs and outputs that carry state. */
  state: string[];
  recipe: Recipe | null;
  /** TF.js's backends that can run it, best first. Empty if the package has no TF.js. */
  tfjs: Backend[];
}

/** The package's files, by the names that a bundle and TF.js have for them. */
export type Files = Record<string, URL>;

export type Port = Description["inputs"][number];
