// The search that this tab is running or has just run. The server says what to measure; see its benchmarking/headless/tuner.py too.
import { persistently, post } from "../../api/client";
import type { Attempt, Backend, Device, Goal, Model, Run, RuntimeName, TuningAnswer } from "../../api/types";
import { labelled } from "../../browser/identity";
import { submit } from "../../browser/outbox";
import { measureCold } from "../../browser/visitor";
import { type Activity, useActivity } from "../../hooks";
import { plan } from "../../measure/schedule/plan";
import { DEFAULTS } from "../../measure/schedule/settings";

const WAITING = "Waiting for the server to answer again";

export interface Request {
  model: Model;
  goal: Goal;
  runtimes: readonly RuntimeName[];
  backends: readonly Backend[];
  budgetSeconds: number;
  device: Device;
}

type State = { name: "running"; doing: string; attempts: Attempt[]; startedAt: number } | { name: "done"; id: string };

export type Tuner = Activity<State, Request>;

export const useTuner = (): Tuner => useActivity(search);

async function search(request: Request, signal: AbortSignal, show: (state: State) => void): Promise<void> {
  const { model, goal, runtimes, backends, budgetSeconds, device } = request;
  const [id, started] = [crypto.randomUUID(), performance.now()];
  const spent = (): number => (performance.now() - started) / 1000;
  const [tried, confirmation]: [Run[], Run[]] = [[], []];
  let attempts: Attempt[] = [];
  const say = (doing: string): void => show({ name: "running", doing, attempts, startedAt: started });
  const ask = (): Promise<TuningAnswer> => {
    const question = { id, bundle: model.id, goal, runtimes, backends, budget_seconds: budgetSeconds };
    return post("/api/page/tuning", { ...question, spent_seconds: spent(), tried, confirmation });
  };
  say("Starting");
  while (true) {
    const answer = await persistently(ask, signal, () => say(WAITING));
    if (!answer.step) break;
    const { title, recipes, trials, confirms } = answer.step;
    attempts = answer.attempts;
    say(title);
    const benchmark = plan(labelled({ ...DEFAULTS, recipes, trials }), [model], device, true);
    const runs = await measureCold(benchmark, signal, (phase) => phase === "server" && say(WAITING));
    (confirms ? confirmation : tried).push(...runs);
  }
  await submit(confirmation);
  show({ name: "done", id });
}
