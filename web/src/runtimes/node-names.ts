// How a run names a graph's nodes, and the user's layers that they came from.
import type { Manifest } from "../api/types";

/** What a run can store. */
export const [MOST_SHAPES, LONGEST_NAME] = [8, 300];

/** A rewrite adds to a node's name, so its layer is the longest start of that which the user's model had. */
export function nodeNamer({ layers }: Manifest): (name: string, op: string) => { node: string; layer: string } {
  const known = new Set(layers);
  return (name, op) => {
    const scopes = name.split("/").map((_, at, parts) => parts.slice(0, at + 1).join("/"));
    const layer = scopes.findLast((scope) => known.has(scope)) ?? (layers ? scopes[0] : scopes.at(-2)) ?? name;
    return {
      node: name.slice(0, LONGEST_NAME),
      // A loop's body repeats the loop's own scope.
      layer: layer.slice(0, LONGEST_NAME).replace(/^(.+)\/\1(?=\/|$)/, "$1") || op,
    };
  };
}
