// Answers the samples that `tensorlap bench` hands out. The server's benchmarking/scoring.py does the scoring.
import { post } from "../../api/client";
import type { Measured } from "../../api/types";
import type { HostTensor } from "../../runtimes/runtime";
import { ARRAYS, tokenizerOf } from "./bundle";
import type { OfModel, Surroundings, Task } from "./setup";
import { startUp } from "./tasks";

type SentTensor = Omit<HostTensor, "values"> & { data: string | string[] };

const CHARACTERS_AT_ONCE = 2 ** 15;

function received({ data, ...tensor }: SentTensor): HostTensor {
  if (tensor.dtype === "string") return { ...tensor, values: data as string[] };
  const text = atob(data as string);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return { ...tensor, values: new ARRAYS[tensor.dtype](bytes.buffer) };
}

function sent({ values, ...tensor }: HostTensor): SentTensor {
  if (tensor.dtype === "string") return { ...tensor, data: values as string[] };
  const bytes = new Uint8Array(new ARRAYS[tensor.dtype](values as number[]).buffer);
  let text = "";
  for (let at = 0; at < bytes.length; at += CHARACTERS_AT_ONCE) {
    text += String.fromCharCode(...bytes.subarray(at, at + CHARACTERS_AT_ONCE));
  }
  return { ...tensor, data: btoa(text) };
}

export async function runScoring(task: Task<OfModel>, run: string, around: Surroundings): Promise<Measured["score"]> {
  const [{ infer }, tokenize] = [await startUp(task, around), await tokenizerOf(task.model)];
  let answers: SentTensor[][] | null = null;
  while (true) {
    const message = { run, model: task.model.id, answers };
    const { samples, score } = await post<{ samples: SentTensor[][]; score: Measured["score"] }>(
      "/driver/scoring",
      message,
    );
    if (!samples.length) return score;
    answers = [];
    for (const sample of samples) {
      await around.breathe("check");
      const given = sample.map(received);
      const texts = Object.fromEntries(given.map(({ name, values }) => [name, values[0]]));
      answers.push((await infer(tokenize(given, texts))).map(sent));
    }
    await around.runtime.checkHealth();
  }
}
