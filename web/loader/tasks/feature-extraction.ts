// One vector for a text or a picture. Its pooling and normalising are part of the model's graph.
import { fed, itemIn } from "./items";
import type { Setting, Steps } from "./steps";

export const steps = (setting: Setting<"feature-extraction">): Steps => ({
  options: [],
  prepare: (input) => fed(setting, typeof input === "string" ? setting.task.prompt + input : input),
  finish: ([outputs]) => itemIn(outputs, setting.task.output, setting).slice(),
});
