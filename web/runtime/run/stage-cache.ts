// Compiled stages, by the shapes and known values that they were planned for. Only the latest few are kept.
import { sizeOf } from "../arrays.js";
import type { Graph } from "../model/graph.js";
import { planStage, type Stage } from "../plan/stage.js";
import { type Tensor, viewOf } from "../plan/tensor.js";
import type { Scope } from "../plan/trace.js";
import type { Backend, Program, Value } from "./backend.js";

/** For each stage of each graph. */
const MOST_PLANS = 4;

export interface CompiledStage<Buffer> extends Stage {
  program: Program<Buffer>;
  given: Scope;
  key: string;
  /** How many stages of its graph come before it. */
  depth: number;
  isCached: boolean;
}

/** With its values if `isKnown`, which they must then be. */
export function asTensor({ dtype, shape, values, weight }: Value<unknown>, isKnown = false): Tensor {
  return viewOf({ dtype, size: sizeOf(shape), weight, values: isKnown ? values : undefined }, shape);
}

const keyOf = ({ dtype, shape, values, weight, isKnown }: Value<unknown>): unknown => [
  dtype,
  shape,
  weight ??
    (isKnown && Array.from<unknown, string>(values ?? [], (value) => (Object.is(value, -0) ? "-0" : `${value}`))),
];

export class StageCache<Buffer> {
  readonly #backend: Backend<Buffer>;
  readonly #weights: Scope;
  readonly #stages = new Map<Graph, Map<string, CompiledStage<Buffer>>[]>();

  constructor(backend: Backend<Buffer>, weights: Scope) {
    this.#backend = backend;
    this.#weights = weights;
  }

  /** The stage that follows `previous`, or else the graph's first. */
  next(
    graph: Graph,
    previous: CompiledStage<Buffer> | null,
    values: Map<string, Value<Buffer>>,
  ): CompiledStage<Buffer> {
    const depths = this.#stages.get(graph) ?? [];
    const depth = previous ? previous.depth + 1 : 0;
    const alike = depths[depth] ?? new Map<string, CompiledStage<Buffer>>();
    depths[depth] = alike;
    this.#stages.set(graph, depths);

    const key = (previous?.key ?? "") + JSON.stringify([...values.values()].map(keyOf));
    let stage = alike.get(key);
    if (!stage) {
      const given = new Map([...values].map(([name, value]) => [name, asTensor(value, value.isKnown)]));
      const planning = { weights: this.#weights, ...this.#backend.target };
      const planned = planStage(graph, previous?.pending ?? graph.nodes, given, planning);
      stage = { ...planned, program: this.#backend.compile(planned.plan), given, key, depth, isCached: true };
    }
    alike.delete(key);
    alike.set(key, stage);
    for (const oldest of [...alike.values()].slice(0, -MOST_PLANS)) {
      alike.delete(oldest.key);
      oldest.isCached = false;
      oldest.program.release();
    }
    return stage;
  }
}
