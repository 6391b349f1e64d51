// The search that this tab is running or has just run. The server says what to measure; see its bench/headless/tuner.py too.
import { post } from "../../api/client";
import type { Backend, Device, Goal, Model, Run, RuntimeName, TuningAnswer } from "../../api/types";
import { submit } from "../../browser/outbox";
import { measureCold } from "../../browser/visitor";
import { type Activity, useActivity } from "../../hooks";
import { plan } from "../../measure/schedule/plan";
import { DEFAULTS } from "../../measure/schedule/settings";

export interface Request {
  model: Model;
  goal: Goal;
  runtimes: readonly RuntimeName[];
  backends: readonly Backend[];
  budgetSeconds: number;
  device: Device;
}

interface State {
  name: "running" | "done";
  request: Request;
  answer: TuningAnswer | null;
  spentSeconds: number;
}

export type Tuner = Activity<State, Request>;

export const useTuner = (): Tuner => useActivity(search);

async function search(request: Request, signal: AbortSignal, show: (state: State) => void): Promise<void> {
  const { model, goal, runtimes, backends, budgetSeconds, device } = request;
  show({ name: "running", request, answer: null, spentSeconds: 0 });
  const started = performance.now();
  const [tried, confirmation]: [Run[], Run[]] = [[], []];
  while (true) {
    const spent_seconds = (performance.now() - started) / 1000;
    const question = { bundle: model.id, goal, runtimes, backends, budget_seconds: budgetSeconds, spent_seconds };
    const answer = await post<TuningAnswer>("/api/page/tuning", { ...question, tried, confirmation });
    signal.throwIfAborted();
    if (!answer.step) await submit(confirmation);
    show({ name: answer.step ? "running" : "done", request, answer, spentSeconds: spent_seconds });
    if (!answer.step) return;
    const { recipes, trials, confirms } = answer.step;
    const runs = await measureCold(plan({ ...DEFAULTS, recipes, trials }, [model], device, true), signal);
    (confirms ? confirmation : tried).push(...runs);
  }
}
