// The code of a shipped model's package. Its index.js calls this with the model's description and files.
import type { Inputs } from "../runtime/index";
import { checkOptions } from "../runtime/options";
import { checkAnswerOptions, isSeveral, labelsIn, stepsOf } from "./answering";
import { labelled } from "./classes";
import type { Description, Files } from "./description";
import { feeder } from "./feeding";
import { startModel } from "./starting";
import type { Options, Outputs, Runs } from "./tasks/steps";
import type { Answerer, LoadOptions, Output, Predictor } from "./types";
import { refuse } from "./values";

export type Model = Predictor<unknown, Record<string, Output>> & Answerer<string | null, unknown, Options, unknown>;

const NO_TASK = "The model has no task, so it gives only tensors. Call predict, or convert it with --task.";

export async function loadShipped(description: Description, files: Files, options: LoadOptions = {}): Promise<Model> {
  checkOptions(options, { backend: ["webgpu", "wasm"], threads: "Number", fetch: "Function" });
  const { task, outdated } = description;
  const running = await startModel(description, files, options);
  const labels = labelsIn(running.metadata);
  const feeding = await feeder(description, running.metadata, running.device);
  const steps = task && (await stepsOf(task, description, feeding, labels));
  let queue: Promise<unknown> = Promise.resolve();

  async function run(inputs: Inputs): Promise<Outputs> {
    try {
      return await running.run(inputs);
    } finally {
      for (const { data } of Object.values(inputs)) if ("destroy" in data) data.destroy();
    }
  }

  /** `reading` has begun already, so that the caller may reuse an array or a canvas at once. */
  function inTurn<Read, Result>(reading: Promise<Read>, work: (read: Read) => Promise<Result>): Promise<Result> {
    reading.catch(() => {}); // it rejects in its turn
    const result = queue.then(() => reading).then(work);
    queue = result.catch(() => {});
    return result;
  }

  async function answer(input: unknown, settings: Options = {}): Promise<unknown> {
    if (!steps || outdated) refuse(outdated ?? NO_TASK);
    checkAnswerOptions(settings, steps);
    const several = isSeveral(input, feeding);
    const items = several ? [...input] : [input];
    if (!items.length) return [];
    // The others are read in their turn, so that a thousand photos are never in memory together.
    return inTurn(steps.prepare(items[0], settings), async (first) => {
      const answers: unknown[] = [];
      for (const [place, item] of items.entries()) {
        const { inputs, context } = place ? await steps.prepare(item, settings) : first;
        const outputs: Outputs[] = [];
        for (const each of inputs) outputs.push(await run(each));
        answers.push(steps.finish(outputs as Runs, context, settings));
      }
      return several ? answers : answers[0];
    });
  }

  return {
    task: task?.name ?? null,
    labels,
    runtime: running.runtime,
    backend: running.backend,
    dispose: () => running.dispose(),
    answer: answer as Model["answer"],
    predict: (given) =>
      inTurn(feeding.feed(given), async (inputs) => {
        const outputs = Object.entries(await run(inputs));
        return Object.fromEntries(outputs.map(([name, output]) => [name, labelled(name, output, task, labels)]));
      }),
    reset() {
      queue = queue.then(() => running.reset());
    },
  };
}
