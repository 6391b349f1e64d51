// A shipped model at work, in the page or in a worker: from one raw input to its result.
import type { Inputs } from "../runtime/index";
import { checkAnswerOptions, labelsIn, stepsOf } from "./answering";
import { labelled } from "./classes";
import { type Feeder, feeder } from "./feeding";
import { Opener, type OpeningOptions, type Source } from "./opening";
import type { Run, RunningModel } from "./running";
import { discard, type Snapshot } from "./snapshot";
import type { Options, Outputs, Runs, Steps, Writing, WritingSteps } from "./tasks/steps";
import type { Predictor } from "./types";
import { refuse } from "./values";

const NO_TASK = "The model has no task, so it gives only tensors. Call predict, or convert it with --task.";

export type Facts = Pick<Predictor<never, never>, "labels" | "runtime" | "backend">;

export interface Call extends Snapshot {
  /** For a task that writes, `answer` takes only the first step, and each `next` another. */
  method: "answer" | "predict" | "next";
  options: Options;
}

export interface Reply {
  result: unknown;
  isTruncated: boolean;
}

/** It takes one call at a time. */
export interface Service {
  /** As they were at the start. */
  facts: Facts;
  call(call: Call): Promise<Reply>;
  reset(): void;
  dispose(): void;
}

/** What is made anew when the model moves to another device. */
interface Parts {
  running: RunningModel;
  feeding: Feeder;
  steps: Steps | WritingSteps | null;
}

export async function startService(source: Source, options: OpeningOptions): Promise<Service> {
  const { description } = source;
  const { task, outdated } = description;
  const opener = new Opener(source, options);
  const first = await opener.open();
  const labels = labelsIn(first.metadata);

  const runBare: Run = (inputs, entry) => parts.running.run(inputs, entry);
  let writing: Writing | undefined;

  async function recover(error: unknown): Promise<void> {
    parts = await partsOf(await opener.reopen(parts.running, error));
    if (isDisposed) parts.running.dispose();
  }

  async function partsOf(running: RunningModel): Promise<Parts> {
    const feeding = await feeder(description, running.metadata, running.gpu);
    const runner = { run: runBare, recover };
    return { running, feeding, steps: task && (await stepsOf(task, description, feeding, running.metadata, runner)) };
  }

  let parts = await partsOf(first).catch((error) => {
    first.dispose();
    throw error;
  });
  let isDisposed = false;
  const isCarried = !first.stream && description.state.length > 0;
  const stream = isCarried ? (await import("./carried-state")).carryingState(runBare, first.metadata) : first.stream;

  async function run(inputs: Inputs): Promise<Outputs> {
    try {
      return await (stream?.run ?? runBare)(inputs);
    } finally {
      for (const { data } of Object.values(inputs)) if ("destroy" in data) data.destroy();
    }
  }

  async function resultOf({ method, input, options: settings }: Call): Promise<unknown> {
    const { feeding, steps } = parts;
    if (method === "predict") {
      const outputs = Object.entries(await run(await feeding.feed(input)));
      return Object.fromEntries(outputs.map(([name, output]) => [name, labelled(name, output, task, labels)]));
    }
    if (!steps || outdated) refuse(outdated ?? NO_TASK);
    if ("write" in steps) {
      if (method === "answer") writing = steps.write(input, settings);
      return writing?.next();
    }
    checkAnswerOptions(settings, steps);
    const { inputs, context } = await steps.prepare(input, settings);
    const outputs: Outputs[] = [];
    for (const each of inputs) outputs.push(await run(each));
    return steps.finish(outputs as Runs, context, settings);
  }

  async function replyTo(call: Call): Promise<Reply> {
    const truncations = (): string => String(parts.feeding.texts.map(({ tokenizer }) => tokenizer.truncations));
    const before = truncations();
    try {
      return { result: await resultOf(call), isTruncated: truncations() !== before };
    } catch (error) {
      await recover(error);
      return replyTo(call);
    }
  }

  return {
    facts: { labels, runtime: first.runtime, backend: first.backend },
    call(call) {
      for (const [bitmap, currentSrc] of call.sources) Object.assign(bitmap, { currentSrc, complete: true });
      return replyTo(call).finally(() => discard(call));
    },
    reset: () => stream?.reset(),
    dispose() {
      isDisposed = true;
      parts.running.dispose();
    },
  };
}
