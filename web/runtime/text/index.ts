// From text to a model's inputs, by the tokenizers that the converter leaves in its metadata. It needs no runtime.
import { textInputsOf } from "./tokenizers.js";
import type { Tokens } from "./tokens.js";

export type { Tokens } from "./tokens.js";

/**
 * `metadata` is the model's `userDefinedMetadata`. The function takes a string, or an array of them, for each of the
 * model's texts by name, and gives the inputs that are made from those. A Hugging Face model also takes `text_pair`.
 */
export async function createTokenizer(
  metadata: Record<string, unknown>,
): Promise<(texts: Record<string, unknown>) => Record<string, Tokens>> {
  const all = await textInputsOf(metadata);
  return (texts) => Object.assign({}, ...all.map(({ tokenizer, textsIn }) => tokenizer.tokenize(textsIn(texts))));
}
