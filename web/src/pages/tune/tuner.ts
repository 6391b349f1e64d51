// The search that this tab is running or has just run. The server says what to measure; see its bench/headless/tuner.py too.
import { post } from "../../api/client";
import type { Backend, Device, Goal, Model, Run, RuntimeName, TuningAnswer } from "../../api/types";
import { submit } from "../../browser/outbox";
import { measureCold } from "../../browser/visitor";
import { type Task, useTask } from "../../hooks";
import { plan } from "../../measure/schedule/plan";
import { DEFAULTS } from "../../measure/schedule/settings";

export interface Wish {
  model: Model;
  goal: Goal;
  runtimes: readonly RuntimeName[];
  backends: readonly Backend[];
  budgetSeconds: number;
  device: Device;
}

interface State {
  name: "running" | "done";
  wish: Wish;
  answer: TuningAnswer | null;
  spentSeconds: number;
}

export type Tuner = Task<State, Wish>;

export const useTuner = (): Tuner => useTask(search);

async function search(wish: Wish, signal: AbortSignal, show: (state: State) => void): Promise<void> {
  const { model, goal, runtimes, backends, budgetSeconds, device } = wish;
  show({ name: "running", wish, answer: null, spentSeconds: 0 });
  const started = performance.now();
  const [tried, confirmation]: [Run[], Run[]] = [[], []];
  while (true) {
    const spent_seconds = (performance.now() - started) / 1000;
    const question = { bundle: model.id, goal, runtimes, backends, budget_seconds: budgetSeconds, spent_seconds };
    const answer = await post<TuningAnswer>("/api/page/tuning", { ...question, tried, confirmation });
    signal.throwIfAborted();
    if (!answer.step) await submit(confirmation);
    show({ name: answer.step ? "running" : "done", wish, answer, spentSeconds: spent_seconds });
    if (!answer.step) return;
    const { recipes, trials, confirms } = answer.step;
    const runs = await measureCold(plan({ ...DEFAULTS, recipes, trials }, [model], device, true), signal);
    (confirms ? confirmation : tried).push(...runs);
  }
}
