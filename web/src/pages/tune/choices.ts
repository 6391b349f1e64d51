// What to tune, as the address says it, so that a reload or a link keeps it.
import { withQuery } from "../../api/client";
import { BACKENDS, type Goal } from "../../api/types";
import { parseSettings, type Settings } from "../../measure/schedule/settings";

export const GOALS: Record<Goal, string> = { first: "First result", steady: "Steady time", memory: "GPU memory" };

export interface Choices extends Pick<Settings, "models" | "runtimes" | "backends"> {
  goal: Goal;
  minutes: number;
}

export function parseChoices(search: string): Choices {
  const [given, { models, runtimes, backends }] = [new URLSearchParams(search), parseSettings(search).settings];
  const [goal, minutes] = [given.get("goal") ?? "", Number(given.get("minutes"))];
  return {
    models: models.slice(0, 1),
    runtimes,
    backends: given.has("backends") ? backends : BACKENDS.slice(0, 3),
    goal: Object.hasOwn(GOALS, goal) ? (goal as Goal) : "steady",
    minutes: minutes > 0 && minutes <= 1440 ? minutes : 3,
  };
}

/** An empty list is written as a comma, since an empty value would be left out. */
export const linkTo = ({ models, runtimes, backends, goal, minutes }: Choices): string =>
  withQuery("/tune", {
    model: models[0],
    goal,
    minutes,
    runtimes: runtimes.join() || ",",
    backends: backends.join() || ",",
  });
