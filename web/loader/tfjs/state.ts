// TF.js keeps no state, so each call is given what the call before it returned.
import type { Inputs, Tensor } from "../../runtime/index";
import { stateIn } from "../../runtime/model/tfjs-format";
import { initialOf } from "../../runtime/run/state";
import type { RunningModel } from "../running";

export function carryingState(model: Omit<RunningModel, "reset">): RunningModel {
  const state = stateIn(model.metadata);
  const initial = (): Inputs =>
    Object.fromEntries(state.map((each) => [each.input, { data: initialOf(each).values, shape: each.shape }]));
  let carried = initial();
  return {
    ...model,
    async run(inputs) {
      const outputs = await model.run({ ...inputs, ...carried });
      carried = Object.fromEntries(state.map(({ input, output }) => [input, outputs[output] as Tensor]));
      for (const { output } of state) delete outputs[output];
      return outputs;
    },
    reset() {
      carried = initial();
    },
  };
}
