// What happens inside a fresh realm.
import { writes } from "../../../loader/description";
import type { Blocking, Check, Model, Pace, Profile, Stages, StartedBackend, Stretch, Trial } from "../../api/types";
import type { HostTensor, Infer } from "../../runtimes/runtime";
import { median, rounded } from "../../times";
import type { Example, Expected } from "./bundle";
import { checkCases } from "./cases";
import { passed, provesNothing, toleranceFor, worstLoss, worstOutput } from "./compare";
import { followCases } from "./following";
import { gzipSize } from "./gzip-size";
import type { WholeWay } from "./raw-cases";
import { saltShaders } from "./salt";
import type { Phase, Setup, Surroundings, Task } from "./setup";
import { type Clock, clockStep, type Once, sample, sustain, warmUp } from "./timing";

const SAMPLES_RECHECKED = 3;

export interface Tried {
  engine: StartedBackend;
  trial: Trial;
  exhibit: number[] | null;
  /** What each check judged, if one failed against the cpu backend. */
  disputed: HostTensor[][][] | null;
}

export async function runTrial(task: Task, around: Surroundings): Promise<Tried> {
  const { runtime, now, breathe } = around;
  const workload = around.workloadOf(task);
  const { against, isQuantised } = workload.reference;
  if (task.saltShaders) saltShaders();
  const { infer, examples: stored, times } = await startUp(task, around);
  const examples = stored.map((each, at) => ({ ...each, outputs: task.cpuAnswers?.[at] ?? each.outputs }));
  await breathe("first");
  const [firstAnswer, first_ms] = await timed(now, () => infer(inputsOf(examples, 0)));
  await runtime.checkHealth();

  const clock_ms = clockStep(now);
  const tensorsBefore = runtime.usage().tensors;
  const warmup = await warmUp(inTurn("warmup", infer, examples, around), task.method, clock_ms);
  const steady_ms = await sample(inTurn("steady", infer, examples, around), task.method);
  const usage = runtime.usage();

  const peakBytes = runtime.watchPeak();
  const lastAnswers: HostTensor[][] = [];
  for (const example of task.isFirstTrial ? examples : examples.slice(0, SAMPLES_RECHECKED)) {
    await breathe("check");
    lastAnswers.push(await infer(example.inputs));
  }
  await runtime.checkHealth();

  const runtime_bytes = task.isFirstTrial && !task.lab ? await gzipSize(runtime.files()) : null;
  const engine = { ...runtime.describe(), clock_ms, runtime_bytes };
  const tolerance = toleranceFor(workload, engine);
  const check = (when: Check["when"], answers: HostTensor[][]): Check => ({
    when,
    tolerance,
    against,
    ...worstOutput(answers, examples, workload.reference.rms_tolerance),
    loss: isQuantised && against !== "python" ? worstLoss(answers, examples) : null,
    left_out: null,
    proves_nothing: task.cpuAnswers !== null && provesNothing(task.cpuAnswers, tolerance),
  });
  const checks = [check("first", [firstAnswer]), check("last", lastAnswers)];
  const disputed = task.cpuAnswers && !checks.every(passed) ? [[firstAnswer], lastAnswers] : null;
  const gpu_peak_bytes = peakBytes();
  const wholeWay = await checkWholeWay(task, infer, clock_ms, around);
  await runtime.checkHealth();
  return {
    engine,
    exhibit: workload.exhibit?.(firstAnswer) ?? null,
    disputed,
    trial: {
      visit: task.visit,
      http_cache: workload.httpCache(),
      shader_cache: task.shaderCache,
      ...times,
      first_ms,
      warmup_ms: warmup.times,
      settled: warmup.settled,
      steady_ms,
      gpu_bytes: usage.gpuBytes,
      gpu_peak_bytes,
      wasm_bytes: usage.wasmBytes ?? null,
      shaders: usage.shaders,
      leaked_tensors: Math.max(0, usage.tensors - tensorsBefore),
      checks: wholeWay.check ? [...checks, wholeWay.check] : checks,
      task_times: wholeWay.task_times ?? null,
      pace: wholeWay.pace ?? paceOfOnePass(task.model, Math.max(median(steady_ms), clock_ms)),
    },
  };
}

async function checkWholeWay(task: Task, infer: Infer, clockMs: number, around: Surroundings): Promise<WholeWay> {
  const { model } = task;
  if (!model?.manifest.reference.cases) return {};
  if (writes(model.manifest.task)) return followCases(model, task, clockMs, around);
  return task.isFirstTrial ? checkCases(model, infer, around) : {};
}

/** For a model that hears a whole sound in one inference. */
function paceOfOnePass(model: Model | null, steadyMs: number): Pace | null {
  const task = model?.manifest.task;
  if (!task || !("sampling_rate" in task) || writes(task)) return null;
  const seconds = (model.manifest.reference.samples[0]?.inputs[0]?.shape.at(-1) ?? 0) / task.sampling_rate;
  return { first_token_ms: null, prompt_ms: null, token_ms: null, sound_ms: rounded(steadyMs / seconds) };
}

/** Every sample's outputs, as plain JSON. */
export async function runSamples(task: Task, around: Surroundings): Promise<HostTensor[][]> {
  const { infer, examples } = await startUp(task, around);
  const answers: HostTensor[][] = [];
  for (const { inputs } of examples) {
    await around.breathe("check");
    answers.push((await infer(inputs)).map(plainValues));
  }
  return answers;
}

export const plainValues = (tensor: Expected): Expected => ({
  ...tensor,
  values: Array.from<unknown>(tensor.values) as number[] | string[],
});

export async function runSustained(task: Task, around: Surroundings): Promise<Stretch[]> {
  const { infer, examples } = await startWarm(task, around);
  const stretches = await sustain(inTurn("sustain", infer, examples, around), around.now, task.sustainMs);
  await around.runtime.checkHealth();
  return stretches;
}

/** Tells something only in a realm that shares the page's thread. */
export async function runBlocking(task: Task, around: Surroundings): Promise<Blocking> {
  const { infer, examples } = await startUp(task, around);
  const blocks: number[] = [];
  const watched: Infer = async (inputs) => {
    const [outputs, longest] = await longestBlock(around.now, () => infer(inputs));
    blocks.push(longest);
    return outputs;
  };
  await inTurn("first", watched, examples, around)();
  await warmUp(inTurn("warmup", infer, examples, around), task.method, clockStep(around.now));
  await sample(inTurn("steady", watched, examples, around), task.method);
  await around.runtime.checkHealth();
  return { first_ms: blocks[0] ?? 0, steady_ms: blocks.slice(1) };
}

export const runProfile = (task: Task, around: Surroundings): Promise<Profile> =>
  onceWarm(task, around, (inputs) => around.runtime.profile(inputs, () => around.breathe("profile")));

export const runStages = (task: Task, around: Surroundings): Promise<Stages> =>
  onceWarm(task, around, (inputs) => around.runtime.stages(inputs, () => around.breathe("steady")));

async function onceWarm<Value>(
  task: Task,
  around: Surroundings,
  measure: (inputs: HostTensor[]) => Promise<Value>,
): Promise<Value> {
  const { examples } = await startWarm(task, around);
  const value = await measure(inputsOf(examples, 0));
  await around.runtime.checkHealth();
  return value;
}

export async function startWarm(task: Task, around: Surroundings): Promise<{ infer: Infer; examples: Example[] }> {
  const { infer, examples } = await startUp(task, around);
  await inTurn("first", infer, examples, around)();
  await warmUp(inTurn("warmup", infer, examples, around), task.method, clockStep(around.now));
  return { infer, examples };
}

export async function startUp(
  setup: Setup,
  { runtime, workloadOf, now, breathe }: Surroundings,
): Promise<{ infer: Infer; examples: Example[]; times: Pick<Trial, "backend_ms" | "download_ms" | "load_ms"> }> {
  await breathe("scripts");
  const workload = workloadOf(setup);
  await workload.prepare();
  const examples = await workload.examples();
  await breathe("backend");
  const [, backend_ms] = await timed(now, () => runtime.start());
  await runtime.watch();
  await breathe("download");
  const [load, download_ms] = await timed(now, () => workload.download());
  // A runtime may have begun loading during the download, so the clock does not stop between the two.
  const [infer, load_ms] = await timed(now, () => breathe("load").then(load));
  return { infer, examples, times: { backend_ms, download_ms, load_ms } };
}

/** The samples take turns, so that a backend cannot pass by repeating its last answer. */
function inTurn(phase: Phase, infer: Infer, examples: Example[], { now, breathe }: Surroundings): Once {
  // A sample of another shape would need shaders of its own, and take another time.
  const shapesOf = (example?: Example): string => JSON.stringify(example?.inputs.map(({ shape }) => shape));
  const alike = examples.filter((example) => shapesOf(example) === shapesOf(examples[0]));
  let count = 0;
  return async () => {
    await breathe(phase);
    const inputs = inputsOf(alike, ++count);
    return (await timed(now, () => infer(inputs)))[1];
  };
}

function inputsOf(examples: Example[], turn: number): HostTensor[] {
  return examples[turn % examples.length]?.inputs ?? [];
}

export async function timed<Value>(now: Clock, work: () => Promise<Value>): Promise<[Value, number]> {
  const start = now();
  const value = await work();
  return [value, rounded(now() - start)];
}

/** Keeps a message bouncing while `work` runs: the longest gap between two is the longest block. */
async function longestBlock<Value>(now: Clock, work: () => Promise<Value>): Promise<[Value, number]> {
  const { port1, port2 } = new MessageChannel();
  let [last, longest] = [now(), 0];
  const beat = (): void => {
    const time = now();
    [last, longest] = [time, Math.max(longest, time - last)];
    port2.postMessage(null);
  };
  port1.onmessage = beat;
  beat();
  try {
    const value = await work();
    beat();
    return [value, rounded(longest)];
  } finally {
    port1.close();
  }
}
