// One item's way into the model, and out of it.
import { sizeOf } from "../../runtime/arrays";
import { TensorlapError } from "../../runtime/errors";
import type { Inputs } from "../../runtime/index";
import { kindOf } from "../../runtime/inputs";
import type { Placement } from "../../runtime/pictures/placement";
import type { HuggingFaceTokenizer, Position } from "../../runtime/text/hugging-face/index";
import { filling, GIVE_A_PICTURE } from "../feeding";
import { isPicture } from "../snapshot";
import type { Activation } from "../task";
import type { Scored } from "../types";
import { refuse } from "../values";
import { classScores, ranked } from "./scores";
import type { Outputs, Prepared, Setting } from "./steps";

export async function fed({ feed, texts }: Setting, input: unknown): Promise<Prepared<null>> {
  // One item that is an array of texts is a pair, and no batch.
  return { inputs: [await feed(texts.length && Array.isArray(input) ? [input] : input)], context: null };
}

export async function fedPicture({ task, readPictures }: Setting, input: unknown): Promise<Prepared<Placement>> {
  if (!isPicture(input) || !readPictures)
    refuse(`For ${task.name}, the input is of the type ${kindOf(input)}. ${GIVE_A_PICTURE}`);
  const { inputs, placement } = await readPictures([input]);
  return { inputs: [inputs], context: placement };
}

export function stringIn(input: unknown, what = "The input"): string {
  return typeof input === "string" ? input : refuse(`${what} must be a string, and is of the type ${kindOf(input)}.`);
}

/** The converter gives a task that reads tokens only to a model with this kind of tokenizer. */
export const tokenizerOf = ({ texts }: Setting): HuggingFaceTokenizer => texts[0]?.tokenizer as HuggingFaceTokenizer;

export const fedTokens = (setting: Setting, row: Position[]): Inputs =>
  tokenizerOf(setting).inputsOf(filling([row], setting.ports[0]));

/** The item's part of an output. Any other part is for a copy that filled a batch of fixed size. */
export function itemIn(outputs: Outputs, name: string, { ports }: Setting): Float32Array {
  const { data, shape } = outputs[name] as Outputs[string];
  const batch = ports[0]?.shape?.[0] ?? 1;
  if (shape.length > 1 && shape[0] !== batch) {
    refuse(`The output ${name} has ${shape[0]} items for one input. For several inputs, give an array of them.`);
  }
  const values = (data as Float32Array).subarray(0, shape[0] === batch ? sizeOf(shape) / batch : undefined);
  if (values.some(Number.isNaN)) {
    throw new TensorlapError("input", `The model has no answer to this input: its output ${name} holds NaN.`);
  }
  return values;
}

export function classesIn(
  outputs: Outputs,
  { output, activation }: { output: string; activation: Activation },
  setting: Setting,
  most?: number,
): Scored[] {
  const row = itemIn(outputs, output, setting);
  const shape = outputs[output]?.shape ?? [];
  if (row.length !== (shape.length > 1 ? shape.at(-1) : 1)) {
    refuse(`The output ${output} has several rows of scores for one input. Read those with predict.`);
  }
  return ranked(classScores(row, activation, setting.labels), setting.labels, most);
}

/** Each of so many equal parts. */
export const rowsOf = (values: Float32Array, count: number): Float32Array[] =>
  Array.from({ length: count }, (_, row) =>
    values.subarray((row * values.length) / count, ((row + 1) * values.length) / count),
  );
