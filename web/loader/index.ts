// The code of a shipped model's package. Its index.js calls this with the model's description and files.
import { ARRAYS, sizeOf } from "../runtime/arrays";
import type { Inputs, Tensor } from "../runtime/index";
import { checkOptions } from "../runtime/options";
import { labelled } from "./classes";
import type { Description, Files } from "./description";
import { startEngine } from "./engine";
import { feeder } from "./feeding";
import type { LoadOptions, Output, Predictor } from "./types";

interface State {
  input: string;
  output: string;
  dtype: "float32" | "int32" | "bool";
  shape: number[];
  /** One value for all, or each one's. An infinity is spelt out. */
  initial: unknown;
}

function initialOf({ dtype, shape, initial }: State): Tensor {
  const data = new ARRAYS[dtype](sizeOf(shape));
  if (Array.isArray(initial)) data.set(initial.map(Number));
  else data.fill(Number(initial));
  return { data, shape };
}

export async function loadShipped(
  description: Description,
  files: Files,
  options: LoadOptions = {},
): Promise<Predictor<unknown, Record<string, Output>>> {
  checkOptions(options, { backend: ["webgpu", "wasm"], threads: "Number", fetch: "Function" });
  const engine = await startEngine(description, files, options);
  const feed = await feeder(description, engine);
  const { labels = null, state = [] } = (engine.metadata.tensorlap ?? {}) as { labels?: string[]; state?: State[] };
  const initial = (): Inputs => Object.fromEntries(state.map((each) => [each.input, initialOf(each)]));
  let carried = initial();
  let queue: Promise<unknown> = Promise.resolve();

  async function run(inputs: Inputs): Promise<Record<string, Output>> {
    try {
      const outputs = await engine.run({ ...inputs, ...carried });
      carried = Object.fromEntries(state.map(({ input, output }) => [input, outputs[output] as Tensor]));
      const own = Object.entries(outputs).filter(([name]) => !description.state.includes(name));
      return Object.fromEntries(own.map(([name, y]) => [name, labelled(y, labels, description.logits.includes(name))]));
    } finally {
      for (const { data } of Object.values(inputs)) if ("destroy" in data) data.destroy();
    }
  }

  return {
    labels,
    runtime: engine.runtime,
    backend: engine.backend,
    dispose: () => engine.dispose(),
    predict(given) {
      const inputs = feed(given);
      inputs.catch(() => {}); // it rejects in its turn
      const answer = queue.then(() => inputs).then(run);
      queue = answer.catch(() => {});
      return answer;
    },
    reset() {
      queue = queue.then(() => {
        carried = initial();
      });
    },
  };
}
