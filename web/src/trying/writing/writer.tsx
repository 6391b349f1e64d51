// A model's text as it is written, with its speed, for the views of chats, completions and recordings.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Model } from "../../../loader/index";
import type { Options } from "../../../loader/tasks/steps";
import { messageOf } from "../../../runtime/errors";
import { formatMs, formatRate, plural } from "../../format";
import { Notice } from "../../ui/notice";

export interface Writing {
  text: string;
  tokens: number;
  /** From the start: to the first token, and to the latest. */
  firstMs: number;
  ms: number;
  isBusy: boolean;
  isTruncated?: boolean;
  isStopped?: boolean;
  problem?: string;
}

interface Writer {
  /** The latest. Null before the first. */
  writing: Writing | null;
  write(input: unknown, options?: Options): void;
  stop(): void;
  /** Stops it and forgets it. */
  clear(): void;
}

export function useWriter(model: Model | undefined, isPaused = false): Writer {
  const [writing, setWriting] = useState<Writing | null>(null);
  const current = useRef<AbortController | null>(null);
  const stop = (): void => current.current?.abort();
  // A benchmark must have the device to itself.
  useEffect(() => stop, [model, isPaused]);

  async function write(input: unknown, options: Options = {}): Promise<void> {
    stop();
    const own = new AbortController();
    current.current = own;
    let now: Writing = { text: "", tokens: 0, firstMs: 0, ms: 0, isBusy: true };
    const update = (news: Partial<Writing>): void => {
      now = { ...now, ...news };
      if (current.current === own) setWriting(now);
    };
    update({});
    const start = performance.now();
    const settings = { ...options, signal: own.signal, onTruncated: () => update({ isTruncated: true }) };
    try {
      for await (const { text } of model?.generate?.(input, settings) ?? []) {
        const ms = performance.now() - start;
        update({ text: now.text + text, tokens: now.tokens + 1, firstMs: now.firstMs || ms, ms });
      }
    } catch (error) {
      update(own.signal.aborted ? { isStopped: true } : { problem: messageOf(error) });
    }
    update({ isBusy: false });
  }

  function clear(): void {
    stop();
    current.current = null;
    setWriting(null);
  }

  return { writing, write, stop, clear };
}

export function Speed({ writing }: { writing: Writing }): VNode {
  const { tokens, firstMs, ms, isBusy, isStopped, isTruncated, problem } = writing;
  const parts = [
    isStopped && "Stopped",
    tokens ? plural(tokens, "token") : isBusy && "Reading…",
    tokens > 0 && `the first in ${formatMs(firstMs)}`,
    ms > firstMs && `then ${formatRate((1000 * (tokens - 1)) / (ms - firstMs))}`,
  ];
  return (
    <>
      {problem && <Notice tone="bad">{problem}</Notice>}
      {isTruncated && (
        <Notice tone="warn">This is more than the model can hold, so it forgot a part or stopped early.</Notice>
      )}
      <p class="quiet took">{parts.filter(Boolean).join(" · ")}</p>
    </>
  );
}
