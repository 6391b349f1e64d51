/*! This file holds @huggingface/tokenizers, which is Hugging Face's, under the Apache License 2.0. */
import { Tokenizer } from "@huggingface/tokenizers";
import { type HuggingFaceSettings, padded, type Tokenize } from "./tokens.js";

export function huggingFaceTokenizer(settings: HuggingFaceSettings): Tokenize {
  const { ports, length, longest, closing, pad_id } = settings;
  // With no configuration, since the converter has worked all of that into tokenizer.json.
  const tokenizer = new Tokenizer(settings.tokenizer, {});
  const shortened = (row: number[]): number[] => row.toSpliced(longest - closing, Math.max(row.length - longest, 0));
  return (texts) => {
    const encodings = texts.map((text) => tokenizer.encode(text, { return_token_type_ids: true }));
    const rows: Record<string, number[][]> = {
      input_ids: encodings.map(({ ids }) => ids),
      attention_mask: encodings.map(({ attention_mask }) => attention_mask),
      token_type_ids: encodings.map(({ ids, token_type_ids }) => token_type_ids ?? ids.map(() => 0)),
    };
    return Object.fromEntries(
      ports.map((port) => [port, padded((rows[port] ?? []).map(shortened), length, port === "input_ids" ? pad_id : 0)]),
    );
  };
}
