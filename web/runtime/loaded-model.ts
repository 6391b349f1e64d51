// A loaded model, as the runtime's users see it.
import { at, type Shape } from "./arrays.js";
import { asOutput, call, exchangeOf, execute, type Loaded, type Output } from "./calling.js";
import type { Inputs } from "./inputs.js";
import { type Entry, type Graph, nodeOf, type Port } from "./model/graph.js";
import { checkOptions } from "./options.js";
import type { Backend, BackendName, Usage, Value } from "./run/backend.js";
import { type Profile, Profiler } from "./run/profile.js";

export interface NodeOutputs {
  node: string;
  op: string;
  /** The node of model.json's graph that gives the same values, if there is one. */
  tfjs: string | null;
  inputs: Shape[];
  /** Those that the graph reads, by their index among the node's. */
  outputs: (Output & { index: number })[];
}

interface RunOptions {
  /** One of the model's `entries`. By default, `main`. */
  entry?: string;
}

export interface Model {
  /** Those of the entry `main`. */
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** The ways to call it, by name. A model with state has `stream`, which keeps that itself. */
  readonly entries: Record<string, { inputs: readonly Port[]; outputs: readonly Port[] }>;
  /** model.json's `userDefinedMetadata`. */
  readonly metadata: Record<string, unknown>;
  /** What it runs on. */
  readonly backend: BackendName;
  /** That of its buffers. Reading it throws if the browser has no WebGPU, or another backend was asked for. */
  readonly device: GPUDevice;
  readonly usage: Usage;
  /** Calls may overlap. An input's array may be changed once this has returned, and its buffer once it has resolved. */
  run(inputs: Inputs, options?: RunOptions & { outputs?: "arrays" }): Promise<Record<string, Output>>;
  /** Leaves each output but strings in a new buffer, which is the caller's to destroy. */
  run(
    inputs: Inputs,
    options: RunOptions & { outputs: "buffers" },
  ): Promise<Record<string, Output<GPUBuffer | string[]>>>;
  /** Times each kernel of one inference: by the GPU's own timer, by waiting for the GPU after each, or on the CPU. */
  profile(inputs: Inputs): Promise<Profile & { timer: Backend["timer"] }>;
  /** What each node outside loops and branches gives, in the order they run. */
  trace(inputs: Inputs): Promise<NodeOutputs[]>;
  /** Gives the state that the model keeps its first values again, after the calls that have been made. */
  reset(): void;
  /** Frees the model's memory and ends its threads. The device stays usable. */
  dispose(): void;
}

const portsOf = ({ inputs, outputs }: Entry): Pick<Model, "inputs" | "outputs"> => ({
  inputs: inputs.map(({ name, dtype, shape }) => ({ name, dtype, shape })),
  outputs,
});

export function loadedModel(loaded: Loaded): Model {
  const { entries, metadata, backend, exchange, state } = loaded;
  const main = entries.get("main") as Entry;
  const expectations = { outputs: ["arrays", "buffers"], entry: [...entries.keys()] };

  const allToHost = ({ results }: Graph): boolean[] => results.map(() => true);
  let everyNode: Graph | undefined;

  const model: Omit<Model, "device"> = {
    ...portsOf(main),
    entries: Object.fromEntries([...entries].map(([name, entry]) => [name, portsOf(entry)])),
    metadata,
    backend: backend.name,
    get usage() {
      return backend.usage;
    },
    async run(inputs: Inputs, options: RunOptions & { outputs?: string } = {}) {
      checkOptions(options, expectations);
      return call(
        loaded,
        options.entry ?? "main",
        inputs,
        options.outputs === "buffers" ? exchangeOf(loaded) : undefined,
      );
    },
    async profile(inputs) {
      const profile = new Profiler(backend);
      await execute(loaded, main, main.graph, inputs, { toHost: allToHost(main.graph), profile });
      return { ...profile, timer: backend.timer };
    },
    async trace(inputs) {
      const { graph } = main;
      everyNode ??= { ...graph, results: [...new Set([...graph.nodes.flatMap((x) => x.inputs), ...graph.results])] };
      const values = await execute(loaded, main, everyNode, inputs, { toHost: allToHost(everyNode) });
      return byNode(graph, new Map(everyNode.results.map((name, index) => [name, at(values, index)])));
    },
    reset: () => state?.reset(),
    dispose: () => backend.dispose(),
  };
  const device = { get: () => exchangeOf(loaded).device, enumerable: Boolean(exchange) };
  return Object.defineProperty(model, "device", device) as Model;
}

function byNode(graph: Graph, values: Map<string, Value>): NodeOutputs[] {
  const nodes = new Map<string, NodeOutputs>();
  for (const { name, op, tfjs = null, inputs } of graph.nodes) {
    nodes.set(name, { node: name, op, tfjs, inputs: inputs.map((each) => values.get(each)?.shape ?? []), outputs: [] });
  }
  for (const [name, value] of values) {
    nodes.get(nodeOf(name))?.outputs.push({ ...asOutput(value, value.values), index: Number(name.split(":")[1]) });
  }
  return [...nodes.values()];
}
