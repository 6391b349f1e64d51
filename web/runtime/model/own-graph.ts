// Reads tensorlap-graph.json, which our converter writes for this runtime. docs/bundles.md describes the format.
import { type DType, valuesFrom } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import {
  type Constant,
  type Definition,
  type Entry,
  type Graph,
  graphOf,
  type InputPort,
  missing,
  type Node,
  type Port,
  type Variable,
} from "./graph.js";
import type { WeightGroup } from "./weights.js";

/** It reads every earlier one too. */
const FORMAT = 2;

interface NodeJson extends Pick<Node, "name" | "op" | "inputs" | "tfjs"> {
  attrs?: Node["attrs"];
  bodies?: Record<string, { parameters: string[]; nodes: NodeJson[]; results: string[] }>;
}

interface PortJson {
  name: string;
  dtype: DType;
  /** A string names one of the graph's free sizes. */
  shape: (number | string | null)[] | null;
  tensor: string;
}

interface EntryJson {
  inputs: PortJson[];
  outputs: PortJson[];
  /** For each variable, the tensor that reads it and the tensor that it becomes. */
  state: { name: string; before: string; after: string }[];
  /** The same for caches, of which one that is only read has no `after`. */
  caches?: { name: string; shape: number[]; before: string; after?: string }[];
}

export interface GraphJson {
  format: number;
  sizes: Record<string, { least: number; most: number | null }>;
  state: Record<string, Omit<Variable, "name" | "keepsShape"> & { keeps_shape: boolean }>;
  entries: Record<string, EntryJson>;
  nodes: NodeJson[];
  constants: Record<
    string,
    { dtype: DType; shape: number[]; values?: (number | string)[]; weight?: string; as_stored?: boolean }
  >;
  /** The weights that model.json's shards lack. */
  groups: WeightGroup[];
}

export function readOwnGraph(json: GraphJson): Definition {
  if (!(json.format <= FORMAT)) {
    const problem = `The model's graph has format ${json.format}, and this runtime reads ${FORMAT}`;
    throw new TensorlapError("unsupported", `${problem}. Upgrade the runtime.`);
  }
  const constants = new Map<string, Constant>();
  for (const [name, { dtype, shape, values = [], weight, as_stored: asStored }] of Object.entries(json.constants)) {
    constants.set(
      name,
      weight ? { dtype, shape, weight, asStored } : { dtype, shape, values: valuesFrom(dtype, values) },
    );
  }
  const nodes = new Map(json.nodes.map((each) => [each.name, readNode(each)]));
  const find = (name: string): Node | undefined =>
    constants.has(name) ? undefined : (nodes.get(name) ?? missing(name));

  function readEntry({ inputs, outputs, state, caches }: EntryJson): Entry {
    const kept = caches ?? state;
    const parameters = [...inputs.map(({ tensor }) => tensor), ...kept.map(({ before }) => before)];
    const results = [...outputs.map(({ tensor }) => tensor), ...kept.flatMap(({ after }) => after ?? [])];
    return {
      inputs: inputs.map((each) => readInput(each, json.sizes)),
      outputs: outputs.map(readPort),
      state: state.map(({ name }) => {
        const { keeps_shape: keepsShape, ...variable } = json.state[name] ?? missing(name);
        return { ...variable, name, keepsShape };
      }),
      caches,
      graph: graphOf(parameters, results, find),
    };
  }

  const entries = new Map(Object.entries(json.entries).map(([name, entry]) => [name, readEntry(entry)]));
  return { entries, constants };
}

function readNode({ name, op, inputs, tfjs, attrs = {}, bodies = {} }: NodeJson): Node {
  const graphs: Record<string, Graph> = {};
  for (const [key, body] of Object.entries(bodies)) graphs[key] = { ...body, nodes: body.nodes.map(readNode) };
  return { name, op, inputs, attrs, bodies: graphs, tfjs };
}

const readPort = ({ name, dtype, shape }: PortJson): Port => ({
  name,
  dtype,
  shape: shape?.map((side) => (typeof side === "number" ? side : null)) ?? null,
});

function readInput(port: PortJson, limits: GraphJson["sizes"]): InputPort {
  const sizes = port.shape?.map((name) => {
    if (typeof name !== "string") return undefined;
    const { least, most } = limits[name] ?? missing(name);
    return { name, least, most: most ?? Infinity };
  });
  return { ...readPort(port), sizes };
}
