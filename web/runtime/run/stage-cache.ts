// Compiled stages, by the shapes and known values that they were planned for. Only the latest few are kept.
import { sizeOf } from "../arrays.js";
import type { Graph } from "../model/graph.js";
import type { Plan } from "../plan/plan.js";
import { planStage, type Stage } from "../plan/stage.js";
import { keyOf, type Tensor, viewOf } from "../plan/tensor.js";
import type { Planning, Scope } from "../plan/trace.js";
import type { Backend, Program, Value } from "./backend.js";

/** For each stage of each graph. */
export const MOST_PLANS = 4;

export interface CompiledStage extends Stage {
  program: Program;
  given: Scope;
  key: string;
  /** How many stages of its graph come before it. */
  depth: number;
  isCached: boolean;
}

/** With its values if `isKnown`, which they must then be. Only a buffer that has a name is read where it lies. */
export function asTensor({ dtype, shape, values, buffer }: Value, isKnown = false): Tensor {
  const lasting = buffer?.name === undefined ? undefined : buffer;
  return viewOf({ dtype, size: sizeOf(shape), buffer: lasting, values: isKnown ? values : undefined }, shape);
}

export class StageCache {
  readonly #backend: Backend;
  readonly planning: Planning;
  readonly #onPlanned: ((plan: Plan, program: Program) => void) | undefined;
  readonly #stages = new Map<Graph, Map<string, CompiledStage>[]>();

  constructor(backend: Backend, constants: Scope, onPlanned?: (plan: Plan, program: Program) => void) {
    this.#backend = backend;
    this.planning = { constants, target: backend.target, bodies: new Map() };
    this.#onPlanned = onPlanned;
  }

  compile(plan: Plan): Program {
    const program = this.#backend.compile(plan);
    this.#onPlanned?.(plan, program);
    return program;
  }

  /** The stage that follows `previous`, or else the graph's first. */
  next(graph: Graph, previous: CompiledStage | null, values: Map<string, Value>): CompiledStage {
    const depths = this.#stages.get(graph) ?? [];
    const depth = previous ? previous.depth + 1 : 0;
    const alike = depths[depth] ?? new Map<string, CompiledStage>();
    depths[depth] = alike;
    this.#stages.set(graph, depths);

    const given: Scope = new Map();
    let key = previous?.key ?? "";
    for (const [name, value] of values) {
      const tensor = asTensor(value, value.isKnown);
      given.set(name, tensor);
      key += keyOf(tensor);
    }
    let stage = alike.get(key);
    if (!stage) {
      const planned = planStage(graph, previous?.pending ?? graph.nodes, given, this.planning);
      stage = { ...planned, program: this.compile(planned.plan), given, key, depth, isCached: true };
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
