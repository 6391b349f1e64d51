// Speech to text by CTC. Each frame has a best class, and a run of frames with the same class is written once.
import type { CtcLayout } from "../task";
import { fed, itemIn, rowsOf } from "./items";
import { bestOf } from "./scores";
import type { Setting, Steps } from "./steps";

export const steps = (setting: Setting<"automatic-speech-recognition">): Steps => ({
  options: [],
  prepare: (input) => fed(setting, input),

  finish([outputs]) {
    const { spellings } = setting.task.layout as CtcLayout;
    const logits = itemIn(outputs, setting.task.output, setting);
    const classes = rowsOf(logits, logits.length / spellings.length).map(bestOf);
    const runs = classes.filter((each, frame) => each !== classes[frame - 1]);
    return {
      text: runs
        .map((each) => spellings[each])
        .join("")
        .trim(),
    };
  },
});
