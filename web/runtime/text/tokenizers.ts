// The tokenizers that the converter leaves in a model's metadata, and the forms in which they take text.
import { TensorlapError } from "../errors.js";
import type { HuggingFaceSettings } from "./hugging-face/index.js";
import { type KerasSettings, kerasTokenizer } from "./keras.js";
import type { Text, Tokenizer } from "./tokens.js";

export interface TextInput {
  name: string;
  tokenizer: Tokenizer;
  /** This input's items, among all the inputs by name. */
  textsIn(inputs: Record<string, unknown>): Text[];
}

export function textInputsOf(metadata: Record<string, unknown>): Promise<TextInput[]> {
  const all = (metadata?.tensorlap as { text?: (KerasSettings | HuggingFaceSettings)[] })?.text ?? [];
  return Promise.all(
    all.map(async (settings): Promise<TextInput> => {
      const name = settings.input;
      if (settings.kind === "keras") {
        return { name, tokenizer: kerasTokenizer(settings), textsIn: (inputs) => singles(name, inputs?.[name]) };
      }
      const { HuggingFaceTokenizer } = await import("./hugging-face/index.js");
      return { name, tokenizer: new HuggingFaceTokenizer(settings), textsIn: (inputs) => withPairs(name, inputs) };
    }),
  );
}

function singles(name: string, given: unknown): Text[] {
  const batch = [given].flat(2);
  if (batch.length && batch.every((text) => typeof text === "string")) return batch.map((text) => ({ text }));
  throw new TensorlapError("input", `The input ${name} must be a string, or an array of strings.`);
}

/** As in Python: an item may be `[text, pair]` or `{ text, text_pair }`, or `text_pair` may have each item's pair. */
function withPairs(name: string, inputs: Record<string, unknown>): Text[] {
  const items: unknown[] = [inputs?.[name]].flat();
  const pairs = inputs?.text_pair === undefined ? null : singles("text_pair", inputs.text_pair);
  if (pairs && pairs.length !== items.length) {
    throw new TensorlapError("input", `There are ${items.length} of ${name} and ${pairs.length} of text_pair.`);
  }
  const texts = items.map((item, place): unknown[] => {
    if (typeof item === "string") return pairs ? [item, pairs[place]?.text] : [item];
    const { text, text_pair = "", ...others } = Object(item);
    return pairs ? [] : Array.isArray(item) ? item : [text, text_pair, ...Object.keys(others)];
  });
  const isText = (parts: unknown[]): parts is [string, string?] =>
    [1, 2].includes(parts.length) && parts.every((part) => typeof part === "string");
  if (texts.length && texts.every(isText)) return texts.map(([text, text_pair]) => ({ text, text_pair }));
  throw new TensorlapError("input", `The input ${name} must be a string, { text, text_pair }, or an array of those.`);
}
