// Reads the graph in a model.json, which is TF.js's own.
import {
  type Attribute,
  type Constant,
  type Definition,
  type Entry,
  type Graph,
  graphOf,
  missing,
  type Node,
  nodeOf,
} from "./graph.js";
import { type AttrJson, type ModelJson, type NodeJson, type StateJson, stateIn, typeName } from "./tfjs-format.js";
import { type Connection, readPorts } from "./tfjs-ports.js";

// Inside a function, an output goes by the name of the op's argument. Any not listed here is the op's first.
const OUTPUT_NAMES: Record<string, string[]> = {
  TopKV2: ["values", "indices"],
  Unique: ["y", "idx"],
  NonMaxSuppressionV4: ["selected_indices", "valid_outputs"],
  NonMaxSuppressionV5: ["selected_indices", "selected_scores", "valid_outputs"],
};

export function readTfjsGraph(json: ModelJson): Definition {
  const constants = new Map<string, Constant>();
  for (const { name, dtype, shape } of json.weightsManifest?.flatMap((group) => group.weights) ?? []) {
    constants.set(name, { dtype, shape, weight: name });
  }
  const readGraph = graphReader(json, constants);
  const { inputs, outputs } = readPorts(json);

  function entry(state: StateJson[]): Entry {
    const arranged = (ports: Connection[], side: "input" | "output") => {
      const given = ports.filter(([{ name }]) => !state.some((each) => each[side] === name));
      const kept = state.map((each) => ports.find(([{ name }]) => name === each[side]) ?? missing(each[side]));
      return { given: given.map(([port]) => port), kept, tensors: [...given, ...kept].map(([, tensor]) => tensor) };
    };
    const taken = arranged(inputs, "input");
    const given = arranged(outputs, "output");
    return {
      inputs: taken.given,
      outputs: given.given,
      state: state.map(({ input, dtype, shape, initial }, index) => {
        const keepsShape = String(given.kept[index]?.[0].shape) === String(shape);
        return { name: input, dtype, shape, initial, keepsShape };
      }),
      graph: readGraph(taken.tensors, given.tensors),
    };
  }

  const state = stateIn(json.userDefinedMetadata);
  const entries = new Map([["main", entry([])]]);
  if (state.length) entries.set("stream", entry(state));
  return { entries, constants };
}

function graphReader(json: ModelJson, constants: Definition["constants"]) {
  const { node: outermost = [], library } = json.modelTopology ?? {};
  const functions = new Map(library?.function?.map((each) => [each.signature.name, each]));
  const bodies = new Map<string, Graph>();

  function body(name: string): Graph {
    const { signature, nodeDef = [], ret } = functions.get(name) ?? missing(name);
    const names = (list: { name: string }[] = []): string[] => list.map((each) => each.name);
    const returned = names(signature.outputArg).map((each) => ret[each] ?? missing(each));
    if (!bodies.has(name)) bodies.set(name, graph(nodeDef, names(signature.inputArg), returned));
    return bodies.get(name) as Graph;
  }

  function graph(listed: NodeJson[], parameters: string[], results: string[]): Graph {
    const byName = new Map(listed.map((node) => [node.name, node]));
    const tensorName = (reference: string): string => {
      const [name = "", ...rest] = reference.split(":");
      const argument = OUTPUT_NAMES[byName.get(name)?.op ?? ""]?.indexOf(rest[0] ?? "") ?? 0;
      return `${name}:${Math.max(argument, 0) + Number(rest.at(-1) ?? 0)}`;
    };
    const find = (name: string): Node | undefined =>
      constants.has(name) ? undefined : withTable(readNode(byName.get(name) ?? missing(name), tensorName, body), json);
    return graphOf(parameters.map(tensorName), results.map(tensorName), find);
  }

  return (parameters: string[], results: string[]): Graph => graph(outermost, parameters, results);
}

function readNode(json: NodeJson, tensorName: (reference: string) => string, body: (name: string) => Graph): Node {
  const { name, op, input = [], attr = {} } = json;
  const inputs = input.filter((each) => !each.startsWith("^")).map(tensorName);
  const node: Node = { name, op, inputs, attrs: {}, bodies: {}, tfjs: name };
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
    ? { ...node, op: "Lookup", inputs: [...rest, ...contents] }
    : { ...node, op: `${node.op} (of a table that is not filled from constants)`, inputs: rest };
}
