// Putting an input to a shipped model, as an app would.
import { useEffect, useState } from "preact/hooks";
import type { Description } from "../../loader/description";
import type { Model } from "../../loader/index";
import type { CallOptions } from "../../loader/types";
import { messageOf } from "../../runtime/errors";

const TYPING_MS = 150;
export const LONGEST_TEXT = 1e6;

export interface ViewProps {
  /** Undefined while it loads. */
  model?: Model;
  description: Description;
}

/** The time includes preparing the input and finishing the answer. */
export type Reply<Value> = { value: Value; ms: number; isTruncated?: boolean } | { problem: string };

/** Questions wait their turn here, so that each one's time is its own. */
let queue: Promise<unknown> = Promise.resolve();

export function ask<Value>(work: () => Promise<unknown>): Promise<Reply<Value>> {
  const reply = queue.then(async () => {
    await new Promise((resolve) => setTimeout(resolve)); // a model with no worker holds the thread, so let the page be drawn first
    const start = performance.now();
    try {
      return { value: (await work()) as Value, ms: performance.now() - start };
    } catch (error) {
      return { problem: messageOf(error) };
    }
  });
  queue = reply;
  return reply;
}

/** The same, and it notes whether the model truncated a text. */
export async function askModel<Value>(model: Model, work: (model: Model) => unknown): Promise<Reply<Value>> {
  let isTruncated = false;
  const noting = (options?: CallOptions): CallOptions => ({
    ...options,
    onTruncated() {
      isTruncated = true;
      options?.onTruncated?.();
    },
  });
  const answer = (input: unknown, options?: CallOptions) => model.answer(input, noting(options));
  const watched = { ...model, answer, predict: (input: unknown) => model.predict(input, noting()) } as Model;
  return { ...(await ask<Value>(async () => work(watched))), isTruncated };
}

/** Asks again once the typing pauses. `work` is null while there is nothing to ask. */
export function useReply<Value>(
  model: Model | undefined,
  work: ((model: Model) => Promise<Value>) | null,
  typed: unknown[],
): Reply<Value> | null {
  const [reply, setReply] = useState<Reply<Value> | null>(null);
  useEffect(() => {
    if (!model || !work) return setReply(null);
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const found = await askModel<Value>(model, (watched) => isCurrent && work(watched));
      if (isCurrent) setReply(found);
    }, TYPING_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [model, ...typed]);
  return reply;
}

export const foundIn = <Value>(reply: Reply<Value> | null): Value | null =>
  reply && "value" in reply ? reply.value : null;

/** A package that an earlier release converted may have only `predict`. */
export const taskOf = ({ task, outdated }: Description): Description["task"] => (outdated ? null : task);

/** The cosine of two vectors. */
export function likeness(a: Float32Array, b: Float32Array): number {
  const dot = (x: Float32Array, y: Float32Array): number => x.reduce((sum, each, at) => sum + each * (y[at] ?? 0), 0);
  return dot(a, b) / (Math.sqrt(dot(a, a) * dot(b, b)) || 1);
}
