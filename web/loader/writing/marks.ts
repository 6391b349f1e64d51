// Which tokens may come next, by the rules of a model's generation config.
import type { Decoding } from "../task";
import { MARKS } from "./decoder";

/** Overwrites `marks`. The tokens from `promptLength` on are new, and the answer may have up to `most` of those. */
export function markNext(
  marks: Int32Array,
  tokens: readonly number[],
  promptLength: number,
  most: number,
  decoding: Decoding,
): void {
  const written = tokens.length - promptLength;
  const { first_token: first, last_token: last } = decoding;
  const forced = (written === most - 1 ? last : null) ?? (tokens.length === 1 ? first : null);
  if (forced !== null) {
    marks.fill(MARKS.banned)[forced] = MARKS.free;
    return;
  }
  marks.fill(MARKS.free);
  for (const token of tokens) marks[token] = MARKS.penalised;
  const isBeginning = written === (promptLength === 1 && first !== null ? 1 : 0);
  const banned = [
    decoding.suppress_tokens,
    isBeginning ? decoding.begin_suppress_tokens : [],
    written < decoding.min_new_tokens ? decoding.end_tokens : [],
    repeating(tokens, decoding.no_repeat_ngram_size),
  ];
  for (const token of banned.flat()) marks[token] = MARKS.banned;
}

/** Those that would end a run of `size` tokens which has come before. */
function repeating(tokens: readonly number[], size: number): number[] {
  if (!size) return [];
  const ending = tokens.slice(tokens.length - size + 1);
  return tokens.filter(
    (_, end) => end >= size - 1 && ending.every((token, at) => tokens[end - size + 1 + at] === token),
  );
}
