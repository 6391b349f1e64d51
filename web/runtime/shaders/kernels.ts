// What a GPU's backend says of a kernel when it cannot run it.
import { at } from "../arrays.js";
import type { Kernel } from "../plan/fusion.js";

export const firstNode = ({ head, steps }: Kernel): string => (head ?? at(steps, 0)).origin.node;

/** The size of the largest storage that it uses. */
export const largestOf = ({ reads, stores }: Kernel): number =>
  Math.max(...[...reads, ...stores.map(({ storage }) => storage)].map(({ size }) => size));
