// Takes the reference's raw cases through the shipped loader's own steps, so that `ok` covers the whole way from a
// picture or a text to the answer. The converter's verify/cases.py writes them.
import type { Options, Outputs, Runs, Steps } from "../../../loader/tasks/steps";
import type { Inputs } from "../../../runtime/index";
import type { Manifest, Model, TaskTimes } from "../../api/types";
import type { HostTensor, Infer } from "../../runtimes/runtime";
import { median, rounded } from "../../times";
import { distance, summarised } from "./answers";
import {
  type Finding,
  inputOf,
  oneLine,
  openCases,
  type RawCase,
  SHOWN_LENGTH,
  shown,
  type WholeWay,
  worstOf,
} from "./raw-cases";
import type { Surroundings } from "./setup";

/** A score may be off by so many times an output's tolerance. */
const ANSWER_LEEWAY = 10;
/** What two libraries' rounding can explain, as a root mean square in levels of 255. */
const MOST_LEVELS_OFF = 1;
const TIMINGS = 5;

interface Case extends RawCase {
  options: Options;
  /** Of each input, every `step`th value. */
  feeds: Record<string, { shape: number[]; step: number; values: number[] }>[];
  /** Null if rounding decides it. */
  answer: unknown;
}

/** In half precision rounding decides too much of an answer, so only the preparation is checked. */
export async function checkCases(model: Model, infer: Infer, around: Surroundings): Promise<WholeWay> {
  const { manifest } = model;
  const [cases, steps] = await openCases<Case, Steps>(model, around);
  const isExact = around.runtime.describe().precision === 32;
  let times: TaskTimes | null = null;

  async function findingFor(each: Case): Promise<Finding> {
    const input = inputOf(each);
    const { inputs, context } = await steps.prepare(input, each.options);
    const problem = problemWithFeeds(inputs, each, manifest);
    if (problem) return { error: null, problem };
    const outputs: Outputs[] = [];
    for (const feed of inputs) {
      await around.breathe("check");
      outputs.push(byName(await infer(inOrder(feed, manifest))));
    }
    const found = summarised(steps.finish(outputs as Runs, context, each.options));
    times ??= await timesOf(steps, { ...each, input }, outputs, around);
    const error = isExact && each.answer !== null ? distance(found, each.answer) : 0;
    if (Number.isFinite(error)) return { error, problem: null };
    return { error: null, problem: `is ${shown(found)}, where the reference has ${shown(each.answer)}` };
  }

  const check = await worstOf(cases, findingFor, Math.min(ANSWER_LEEWAY * manifest.reference.tolerance, 0.5), model);
  return { check, task_times: times };
}

async function timesOf(
  steps: Steps,
  { title, input, options }: Omit<Case, "input"> & { input: unknown },
  outputs: Outputs[],
  { now }: Surroundings,
): Promise<TaskTimes> {
  const [preparing, finishing] = [[] as number[], [] as number[]];
  for (let count = 0; count < TIMINGS; count++) {
    const start = now();
    const { context } = await steps.prepare(input, options);
    const middle = now();
    steps.finish(outputs as Runs, context, options);
    preparing.push(middle - start);
    finishing.push(now() - middle);
  }
  return { input: title, prepare_ms: rounded(median(preparing)), finish_ms: rounded(median(finishing)) };
}

function problemWithFeeds(inputs: Inputs[], { feeds }: Case, { image }: Manifest): string | null {
  if (inputs.length !== feeds.length) return `takes ${inputs.length} inferences, where Python's takes ${feeds.length}`;
  for (const [place, feed] of feeds.entries()) {
    for (const [name, { shape, step, values }] of Object.entries(feed)) {
      const found = inputs[place]?.[name];
      const start = `starts from other ${oneLine(name, SHOWN_LENGTH)} than Python prepares`;
      if (String(found?.shape) !== String(shape)) return `${start}: of the shape [${found?.shape}], not [${shape}]`;
      const data = found?.data as Float32Array;
      const squares = values.reduce(
        (sum, value, at) => sum + (Math.fround(data[at * step] as number) - Math.fround(value)) ** 2,
        0,
      );
      if (name !== image?.input) {
        if (squares > 1e-10) return start;
        continue;
      }
      const levels = Math.sqrt(squares / values.length) / Math.max(...image.scale.map(Math.abs));
      if (!(levels <= MOST_LEVELS_OFF))
        return `${start}: they are off by ${Number(levels.toPrecision(2))} levels of 255`;
    }
  }
  return null;
}

const inOrder = (feed: Inputs, { inputs }: Manifest): HostTensor[] =>
  inputs.map(({ name, dtype }) => ({ name, dtype, shape: feed[name]?.shape, values: feed[name]?.data }) as HostTensor);

const byName = (outputs: HostTensor[]): Outputs =>
  Object.fromEntries(
    outputs.map(({ name, dtype, shape, values }) => [name, { dtype, shape, data: values }]),
  ) as Outputs;
