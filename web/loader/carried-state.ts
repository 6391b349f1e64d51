// Gives each call what the call before it returned. TF.js keeps no state, and a GPU that is lost takes its own with it.
import type { Inputs, Tensor } from "../runtime/index";
import { stateIn } from "../runtime/model/tfjs-format";
import { initialOf } from "../runtime/run/state";
import type { Run, Stream } from "./running";

export function carryingState(run: Run, metadata: Record<string, unknown>): Stream {
  const state = stateIn(metadata);
  const initial = (): Inputs =>
    Object.fromEntries(state.map((each) => [each.input, { data: initialOf(each).values, shape: each.shape }]));
  let carried = initial();
  return {
    async run(inputs) {
      const outputs = await run({ ...inputs, ...carried });
      carried = Object.fromEntries(state.map(({ input, output }) => [input, outputs[output] as Tensor]));
      for (const { output } of state) delete outputs[output];
      return outputs;
    },
    reset() {
      carried = initial();
    },
  };
}
