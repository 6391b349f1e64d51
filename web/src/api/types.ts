import type { components } from "./schema";

type Schemas = components["schemas"];

export type Attempt = Schemas["Attempt"];
export type BenchmarkResults = Schemas["BenchmarkResults"];
export type Blocking = Schemas["Blocking"];
export type Breakdown = Schemas["Breakdown"];
export type Cell = Schemas["Cell"];
export type Check = Schemas["Check"];
export type Conversion = Schemas["Conversion"];
export type ConversionList = Schemas["ConversionList"];
export type Demo = Schemas["Demo"];
export type Description = Schemas["Description"];
export type Device = Schemas["Device"];
export type Divergence = Schemas["Divergence"];
export type StartedBackend = Schemas["StartedBackend"];
export type Environment = Schemas["Environment"];
export type ErrorBody = Schemas["ErrorBody"];
export type Estimate = Schemas["Estimate"];
export type ExperimentResults = Schemas["ExperimentResults"];
export type FinishedTuning = Schemas["FinishedTuning"];
export type ImagePreprocessing = Schemas["ImagePreprocessing"];
export type Insight = Schemas["Insight"];
export type KernelStep = Schemas["KernelStep"];
export type LabCase = Schemas["LabCase"];
export type LabExperiment = Schemas["LabExperiment"];
export type LeftOut = Schemas["LeftOut"];
export type Measured = Schemas["Measured"];
export type Model = Schemas["Model"];
export type ModelList = Schemas["ModelList"];
export type ModelResults = Schemas["ModelResults"];
export type Devices = Schemas["Devices"];
export type TuningList = Schemas["TuningList"];
export type Overview = Schemas["Overview"];
export type DivergentNode = Schemas["DivergentNode"];
export type Profile = Schemas["Profile"];
export type Recipe = Schemas["Recipe"];
export type Result = Schemas["Result"];
export type Revision = Schemas["Revision"];
export type Run = Schemas["Run"];
export type RunComparison = Schemas["RunComparison"];
export type RunList = Schemas["RunList"];
export type Share = Schemas["Share"];
export type Snippet = Schemas["Snippet"];
export type Stages = Schemas["Stages"];
export type Status = Schemas["Status"];
export type StoredTensor = Schemas["StoredTensor"];
export type Stretch = Schemas["Stretch"];
export type Summary = Schemas["Summary"];
export type Sweep = Schemas["Sweep"];
export type SweepPoint = Schemas["SweepPoint"];
export type Pace = Schemas["Pace"];
export type TaskTimes = Schemas["TaskTimes"];
export type Throughput = Schemas["Throughput"];
export type Trade = Schemas["Trade"];
export type Transfer = Schemas["Transfer"];
export type Trial = Schemas["Trial"];
export type TuningAnswer = Schemas["TuningAnswer"];
export type Unmeasured = Schemas["Unmeasured"];
export type VisitSummary = Schemas["VisitSummary"];

export type Backend = Recipe["backend"];
export type Cause = Unmeasured["cause"];
export type Goal = Schemas["Tuning"]["goal"];
export type Manifest = Model["manifest"];
export type RuntimeName = Recipe["runtime"];
export type Layout = Model["manifest"]["layout"];
export type Verdict = Cell["verdict"];

export const BACKENDS: readonly Backend[] = ["webgpu", "webgl", "wasm", "cpu"];
export const BACKEND_TITLES: Record<Backend, string> = { webgpu: "WebGPU", webgl: "WebGL", wasm: "WASM", cpu: "CPU" };

export const measured = ({ outcome }: { outcome: Run["outcome"] | null }): Measured | null =>
  outcome && "trials" in outcome ? outcome : null;

/** In the order they are used. */
export const backendsOf = ({ backend, chain }: Recipe): Backend[] => (chain.length ? chain : [backend]);
