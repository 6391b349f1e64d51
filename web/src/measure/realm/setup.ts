// What a realm is asked to do, and what it has to do that with.
import type { Check, LabCase, LabExperiment, Model, Recipe, Trial } from "../../api/types";
import type { HostTensor, Infer, Runtime } from "../../runtimes/runtime";
import type { Method } from "../method";
import type { Example, Expected } from "./bundle";
import type { Clock } from "./timing";

export type Phase =
  | "scripts"
  | "backend"
  | "download"
  | "load"
  | "first"
  | "warmup"
  | "steady"
  | "check"
  | "nudge"
  | "sustain"
  | "profile"
  | "sweep"
  | "diverge"
  | "server";

export type OfModel = { model: Model; lab: null };
export type OfLab = { model: null; lab: LabCase; experiment: LabExperiment };
/** What is measured: a model, or one case of an experiment from the lab. */
export type ModelOrLab = OfModel | OfLab;

/** All that a cold start depends on. */
export type Setup<Of = ModelOrLab> = Of & { recipe: Recipe; visit: Trial["visit"] };

export type Task<Of = ModelOrLab> = Setup<Of> & {
  method: Method;
  shaderCache: Trial["shader_cache"];
  sustainMs: number;
  saltShaders: boolean;
  /** A run's first trial checks every sample and raw case afterwards, and the others only a few samples. */
  isFirstTrial: boolean;
  /** For a model with no reference. */
  cpuAnswers: Expected[][] | null;
};

/** How a trial runs a model, or a case from the lab. */
export interface Workload {
  reference: Pick<Check, "tolerance" | "against"> & { isQuantised: boolean; rms_tolerance?: number | null };
  /** Fetches the runtime's scripts. */
  prepare(): Promise<void>;
  examples(): Promise<Example[]>;
  /** Fetches what there is to fetch, and returns how to load it. */
  download(): Promise<() => Promise<Infer>>;
  httpCache(): Trial["http_cache"];
  exhibit?(answer: readonly HostTensor[]): number[] | null;
}

export interface Surroundings {
  runtime: Runtime;
  workloadOf(setup: Setup): Workload;
  now: Clock;
  /** Says where the work stands, and lets events through. Never called while an inference is timed. */
  breathe(phase: Phase): Promise<void>;
}
