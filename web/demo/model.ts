import type { Description } from "../loader/description";
import type { LabelledOutput, LoadOptions, Output, Predictor } from "../loader/types";

export type Outputs = Record<string, Output | LabelledOutput>;
export type Model = Predictor<unknown, Outputs>;

/** A shipped package's index.js. */
export interface Package {
  description: Description;
  load(options?: LoadOptions): Promise<Model>;
}

export type Answer = { outputs: Outputs; ms: number } | { problem: string };

/** The time includes preparing the input. */
export async function ask(model: Model, inputs: unknown): Promise<Answer> {
  const start = performance.now();
  try {
    return { outputs: await model.predict(inputs), ms: performance.now() - start };
  } catch (error) {
    return { problem: (error as Error).message };
  }
}
