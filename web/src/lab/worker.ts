// A realm whose trials run an experiment's variant in the place of a model.

import { serveRequests } from "../measure/realm/server";
import type { OfLab, Setup, Workload } from "../measure/realm/setup";
import type { HostTensor, Infer } from "../runtimes/runtime";
import { Adapter } from "../runtimes/tfjs/adapter";
import type { Step, Values } from "./experiment";
import { findExperiment } from "./experiments";

const SEEDS = [0, 1];

const runtime = new Adapter(async (url) => importScripts(url));

const flat = (name: string, values: Values): HostTensor[] => [
  { name, dtype: "float32", shape: [values.length], values },
];

function labWorkload({ lab, recipe, experiment: { tolerance } }: Setup<OfLab>): Workload {
  const experiment = findExperiment(lab.experiment);
  const variant = experiment?.variants.find(({ title }) => title === lab.variant);
  if (!experiment || !variant) throw Error("This page has no such experiment. Reload it");
  return {
    reference: { tolerance, against: "javascript", isQuantised: false },
    // The script for layers models is the one that brings TF.js's gradients.
    prepare: () => runtime.loadLibrary(recipe, "layers"),
    httpCache: () => "unknown",
    examples: async () =>
      SEEDS.map((seed) => {
        const input = experiment.input(lab.size, seed);
        const outputs = flat("answer", Float32Array.from(variant.expected(input, lab.size)));
        return { inputs: flat("input", input), outputs, original: outputs };
      }),
    download: async () => async () => asInfer(variant.prepare(runtime.tf, lab.size)),
    // JSON has no NaN, and a wrong answer is not drawn anyway.
    exhibit: ([answer]) =>
      experiment.exhibit?.of(answer?.values as Values, lab.size).map((x) => (Number.isFinite(x) ? x : 0)) ?? null,
  };
}

function asInfer(step: Step): Infer {
  const { tf } = runtime;
  return async ([input]) => {
    let result!: ReturnType<Step>;
    tf.tidy(() => {
      result = step(input?.values as Values);
      return result instanceof tf.Tensor ? result : undefined;
    });
    if (!(result instanceof tf.Tensor)) return flat("answer", await result);
    const values = await result.data<"float32">();
    result.dispose();
    return flat("answer", values);
  };
}

serveRequests(() => runtime, labWorkload);
