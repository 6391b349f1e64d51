// Each class with its score, best first, for a picture, a text, a pair of texts, a sound or any other input.

import { classesIn, fed } from "./items";
import type { Setting, Steps } from "./steps";

export const steps = (setting: Setting<"classification" | `${"audio" | "image" | "text"}-classification`>): Steps => ({
  options: ["topK"],
  prepare: (input) => fed(setting, input),
  finish: ([outputs], _, { topK }) => classesIn(outputs, setting.task, setting, topK),
});
