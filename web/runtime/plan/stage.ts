// Plans as much of a graph as can be planned from the shapes and values that are known. Most models are one stage.
import { sizeOf } from "../arrays.js";
import type { Graph, Node } from "../model/graph.js";
import { standalone } from "./build.js";
import { type Plan, planFor } from "./plan.js";
import { known, type Tensor, Unknown } from "./tensor.js";
import { hasBodies, keepOutputs, needsHost, noSuchTensor, type Planning, type Scope, Tracer } from "./trace.js";

export interface Stage {
  plan: Plan;
  /** The names of the plan's feeds, in their order. */
  fed: string[];
  /** What later stages or the caller read: a result of the plan, a known tensor, a weight, or all of something given. */
  exports: Scope;
  /** Nodes to run outside any plan once this one has run: in JavaScript, or as loops and branches. */
  dynamic: Node[];
  /** Tensors whose values the next stage must know. */
  awaited: string[];
  /** The nodes that are left after those. */
  pending: Node[];
}

export function planStage(graph: Graph, nodes: readonly Node[], given: Scope, planning: Planning): Stage {
  const tracer = new Tracer(planning);
  const scope = new Map(given);
  const stage: Omit<Stage, "plan" | "fed"> = { exports: new Map(), dynamic: [], awaited: [], pending: [] };
  for (const node of nodes) {
    const inputs = node.inputs.map((name) => tracer.find(scope, name));
    try {
      if (inputs.every((x) => x !== undefined)) keepOutputs(scope, node, tracer.trace(node, inputs));
      else stage.pending.push(node);
    } catch (error) {
      if (!(error instanceof Unknown)) throw error;
      // A counted loop can be planned once its count has been read back.
      const isCount = node.op === "Repeat" && inputs.at(-1)?.storage === error.storage;
      if ((hasBodies(node) && !isCount) || needsHost(node, inputs as Tensor[])) stage.dynamic.push(node);
      else {
        stage.awaited.push(...node.inputs.filter((_, index) => inputs[index]?.storage === error.storage));
        stage.pending.push(node);
      }
    }
  }
  const isLast = !stage.dynamic.length && !stage.awaited.length;
  const read = [...[...stage.dynamic, ...stage.pending].flatMap(({ inputs }) => inputs), ...graph.results];
  for (const name of new Set(read)) {
    const tensor = tracer.find(scope, name);
    if (tensor) stage.exports.set(name, exported(tensor, name, tracer));
    else if (isLast) noSuchTensor(name);
  }

  const results = [...stage.exports.values()].filter(({ storage }) => storage.writer);
  const plan = planFor(results, [...given.values()], planning.target);
  const fed = [...given].flatMap(([name, { storage }]) => (plan.feeds.includes(storage) ? name : []));
  return { ...stage, fed, plan };
}

function exported(tensor: Tensor, name: string, tracer: Tracer): Tensor {
  const { storage, shape } = tensor;
  if (!sizeOf(shape)) return known(storage.dtype, shape, []);
  const copy = standalone(tensor);
  tracer.label(copy, { name: name.slice(0, name.lastIndexOf(":")), op: "Copy" });
  return copy;
}
