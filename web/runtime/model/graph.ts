// From model.json to graphs that hold only the nodes that their results need, in an order that runs.
import { TensorlapError } from "../errors.js";
import { type AttrJson, type FunctionJson, type ModelJson, type NodeJson, typeName } from "./format.js";

export type Attribute = number | boolean | string | number[] | string[] | undefined;

/** A tensor is named NODE:INDEX. */
export interface Node {
  name: string;
  op: string;
  inputs: string[];
  attrs: Record<string, Attribute>;
  /** The graphs of a loop or branch, by attribute. */
  bodies: Record<string, Graph>;
}

/** Constants are not among its nodes: a name that no node or parameter gives is a weight's. */
export interface Graph {
  parameters: string[];
  nodes: Node[];
  results: string[];
}

// Inside a function, an output goes by the name of the op's argument. Any not listed here is the op's first.
const OUTPUT_NAMES: Record<string, string[]> = {
  TopKV2: ["values", "indices"],
  Unique: ["y", "idx"],
  NonMaxSuppressionV4: ["selected_indices", "valid_outputs"],
  NonMaxSuppressionV5: ["selected_indices", "selected_scores", "valid_outputs"],
};

export const nodeOf = (reference: string): string => reference.split(":", 1)[0] as string;

export const withBodies = (graph: Graph): Graph[] => [
  graph,
  ...graph.nodes.flatMap((node) => Object.values(node.bodies).flatMap(withBodies)),
];

export function readGraph(json: ModelJson, parameters: string[], results: string[]): Graph {
  const weights = new Set(json.weightsManifest?.flatMap((group) => group.weights.map(({ name }) => name)));
  const functions = new Map(json.modelTopology.library?.function?.map((each) => [each.signature.name, each]));
  const bodies = new Map<string, Graph>();

  function body(name: string): Graph {
    const { signature, nodeDef = [], ret } = functions.get(name) ?? (missing(name) as FunctionJson);
    const names = (list: { name: string }[] = []): string[] => list.map((each) => each.name);
    const returned = names(signature.outputArg).map((each) => ret[each] ?? missing(each));
    if (!bodies.has(name)) bodies.set(name, graph(nodeDef, names(signature.inputArg), returned));
    return bodies.get(name) as Graph;
  }

  function graph(listed: NodeJson[], given: string[], wanted: string[]): Graph {
    const byName = new Map(listed.map((node) => [node.name, node]));
    const tensorName = (reference: string): string => {
      const [name = "", ...rest] = reference.split(":");
      const argument = OUTPUT_NAMES[byName.get(name)?.op ?? ""]?.indexOf(rest[0] ?? "") ?? 0;
      return `${name}:${Math.max(argument, 0) + Number(rest.at(-1) ?? 0)}`;
    };
    const nodes: Node[] = [];
    const seen = new Set(given.map(nodeOf));
    // Depth first without recursion, since an unrolled loop is thousands of nodes deep.
    const stack: (string | Node)[] = wanted.map(nodeOf).reverse();
    for (let next = stack.pop(); next !== undefined; next = stack.pop()) {
      if (typeof next !== "string") nodes.push(next);
      else if (!seen.has(next)) {
        seen.add(next);
        if (weights.has(next)) continue;
        const source = byName.get(next) ?? missing(next);
        const node = withTable(readNode(source, tensorName, body), json);
        stack.push(node, ...node.inputs.map(nodeOf).reverse());
      }
    }
    return { parameters: given.map(tensorName), nodes, results: wanted.map(tensorName) };
  }

  return graph(json.modelTopology.node ?? [], parameters, results);
}

function missing(name: string): never {
  throw new TensorlapError("model", `model.json refers to ${name}, which it does not hold. Convert the model again.`);
}

function readNode(json: NodeJson, tensorName: (reference: string) => string, body: (name: string) => Graph): Node {
  const { name, op, input = [], attr = {} } = json;
  const inputs = input.filter((each) => !each.startsWith("^")).map(tensorName);
  const node: Node = { name, op, inputs, attrs: {}, bodies: {} };
  for (const [key, value] of Object.entries(attr)) {
    if (value.func) node.bodies[key] = body(value.func.name);
    else node.attrs[key] = readAttribute(value);
  }
  return node;
}

function readAttribute({ i, f, b, s, type, list }: AttrJson): Attribute {
  const text = (bytes: string | number[]): string =>
    typeof bytes === "string" ? atob(bytes) : String.fromCharCode(...bytes);
  if (list) return list.s?.length ? list.s.map(text) : [...(list.i ?? []), ...(list.f ?? [])].map(Number);
  if (s !== undefined) return text(s);
  if (type !== undefined) return typeName(type);
  return (i ?? f) === undefined ? b : Number(i ?? f);
}

/** A lookup reads the keys and values that fill its table, in place of the table's handle. */
function withTable(node: Node, { modelInitializer }: ModelJson): Node {
  if (node.op !== "LookupTableFindV2") return node;
  const [table = "", ...rest] = node.inputs;
  const fill = modelInitializer?.node.find(
    ({ op, input }) => op === "LookupTableImportV2" && nodeOf(input?.[0] ?? "") === nodeOf(table),
  );
  const contents = fill?.input?.slice(1, 3).map((name) => `${nodeOf(name)}:0`);
  const isConstant = (name: string): unknown =>
    modelInitializer?.node.find((each) => each.name === nodeOf(name) && each.op === "Const");
  return contents?.every(isConstant)
    ? { ...node, inputs: [...contents, ...rest] }
    : { ...node, op: `${node.op} (of a table that is not filled from constants)`, inputs: rest };
}
