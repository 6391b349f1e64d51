// The search that this tab is running or has just run. The server says what to measure; see its headless/tuner.py too.
import { useRef, useState } from "preact/hooks";
import { post } from "../../api/client";
import type { Backend, Device, Goal, Model, Run, TuningAnswer } from "../../api/types";
import { submit } from "../../browser/outbox";
import { measureCold } from "../../browser/visitor";
import { plan } from "../../measure/benchmark";
import { DEFAULTS } from "../../measure/settings";

export interface Wish {
  model: Model;
  goal: Goal;
  backends: readonly Backend[];
  budgetSeconds: number;
}

export type TunerState =
  | { name: "idle" | "stopped" }
  | { name: "running" | "done"; wish: Wish; answer: TuningAnswer | null; spentSeconds: number }
  | { name: "failed"; message: string };

export interface Tuner {
  state: TunerState;
  start(wish: Wish, device: Device): Promise<void>;
  stop(): void;
}

export function useTuner(): Tuner {
  const [state, setState] = useState<TunerState>({ name: "idle" });
  const stopper = useRef<AbortController | null>(null);
  return {
    state,
    async start(wish, device) {
      if (stopper.current) return;
      stopper.current = new AbortController();
      const { signal } = stopper.current;
      setState({ name: "running", wish, answer: null, spentSeconds: 0 });
      try {
        await search(wish, device, signal, (answer, spentSeconds) =>
          setState({ name: answer.step ? "running" : "done", wish, answer, spentSeconds }),
        );
      } catch (error) {
        setState(signal.aborted ? { name: "stopped" } : { name: "failed", message: (error as Error).message });
      }
      stopper.current = null;
    },
    stop: () => stopper.current?.abort(),
  };
}

async function search(
  { model, goal, backends, budgetSeconds }: Wish,
  device: Device,
  signal: AbortSignal,
  show: (answer: TuningAnswer, spentSeconds: number) => void,
): Promise<void> {
  const started = performance.now();
  const [tried, confirmation]: [Run[], Run[]] = [[], []];
  while (true) {
    const spent_seconds = (performance.now() - started) / 1000;
    const question = { bundle: model.id, goal, backends, budget_seconds: budgetSeconds, spent_seconds };
    const answer = await post<TuningAnswer>("/api/page/tuning", { ...question, tried, confirmation });
    signal.throwIfAborted();
    if (!answer.step) await submit(confirmation);
    show(answer, spent_seconds);
    if (!answer.step) return;
    const { recipes, trials, confirms } = answer.step;
    const runs = await measureCold(plan({ ...DEFAULTS, recipes, trials }, [model], device, true), signal);
    (confirms ? confirmation : tried).push(...runs);
  }
}
