// From text to a model's inputs, by the tokenizers that the converter leaves in its metadata. It needs no runtime.
import { TensorlapError } from "../errors.js";
import { type KerasSettings, kerasTokenizer } from "./keras.js";
import type { HuggingFaceSettings, Tokenize, Tokens } from "./tokens.js";

export type { Tokens } from "./tokens.js";

/**
 * `metadata` is the model's `userDefinedMetadata`. The function takes a string, or an array of them, for each of the
 * model's texts by name, and gives the inputs that are made from those.
 */
export async function createTokenizer(
  metadata: Record<string, unknown>,
): Promise<(texts: Record<string, unknown>) => Record<string, Tokens>> {
  const all = (metadata?.tensorlap as { text?: (KerasSettings | HuggingFaceSettings)[] })?.text ?? [];
  const tokenizers = await Promise.all(
    all.map(async (settings): Promise<[string, Tokenize]> => {
      if (settings.kind === "keras") return [settings.input, kerasTokenizer(settings)];
      return [settings.input, (await import("./hugging-face.js")).huggingFaceTokenizer(settings)];
    }),
  );
  return (texts) =>
    Object.assign(
      {},
      ...tokenizers.map(([name, tokenize]) => {
        const batch = [texts?.[name]].flat(2);
        if (!batch.length || batch.some((text) => typeof text !== "string")) {
          throw new TensorlapError("input", `The input ${name} must be a string, or an array of strings.`);
        }
        return tokenize(batch as string[]);
      }),
    );
}
