// From a text to its tokens, each with its place in the text. The library finds a word's pieces.
import { BPE, type Model, Unigram, WordPiece } from "@huggingface/tokenizers";
import { type Aligned, aligned, type Range, rangeOf, sliced } from "./aligned.js";
import { type Normaliser, normaliser } from "./normalisers.js";
import { literally, type PreTokenizer, preTokenizer, WORD_CHARACTER } from "./pre-tokenizers.js";

export interface Token {
  id: number;
  /** As the tokenizer saw it. */
  text: string;
  range: Range;
}

export interface AddedToken {
  id: number;
  content: string;
  single_word: boolean;
  lstrip: boolean;
  rstrip: boolean;
  normalized: boolean;
  special: boolean;
}

export interface Steps {
  added_tokens: AddedToken[];
  normalizer: Normaliser | null;
  pre_tokenizer: PreTokenizer | null;
  model: { continuing_subword_prefix?: string | null; end_of_word_suffix?: string | null; byte_fallback?: boolean };
}

type Cutter = (text: Aligned, rest: (between: Aligned) => Token[]) => Token[];

export function tokenFinder(steps: Steps, model: Model): (text: string) => Token[] {
  const normalise = normaliser(steps.normalizer);
  const words = preTokenizer(steps.pre_tokenizer);
  const asNormalised = (token: AddedToken): AddedToken => ({
    ...token,
    content: normalise(aligned(token.content)).text,
  });
  const before = addedTokenCutter(steps.added_tokens.filter(({ normalized }) => !normalized));
  const after = addedTokenCutter(steps.added_tokens.filter(({ normalized }) => normalized).map(asNormalised));
  const ofWords = (text: Aligned): Token[] => words(text).flatMap((word) => tokensOf(word, model, steps.model));
  return (text) => before(aligned(text), (between) => after(normalise(between), ofWords));
}

/** Tokens such as [MASK] are found first, and the rest is tokenised between them. */
function addedTokenCutter(tokens: AddedToken[]): Cutter {
  const longestFirst = tokens.filter(({ content }) => content).sort((a, b) => b.content.length - a.content.length);
  const byContent = new Map(longestFirst.map((token) => [token.content, token]));
  const pattern = new RegExp(longestFirst.map(({ content }) => literally(content)).join("|") || "(?!)", "gu");
  const endsAWord = new RegExp(`[${WORD_CHARACTER}]$`, "u");
  const startsAWord = new RegExp(`^[${WORD_CHARACTER}]`, "u");
  const isSpace = (unit = ""): boolean => /\p{White_Space}/u.test(unit);
  return (given, rest) => {
    const { text } = given;
    const found = [] as Token[][];
    let done = 0;
    for (const match of text.matchAll(pattern)) {
      const { id, single_word, lstrip, rstrip } = byContent.get(match[0]) as AddedToken;
      let start = match.index;
      let end = match.index + match[0].length;
      const isInAWord =
        endsAWord.test(text.slice(Math.max(start - 2, 0), start)) || startsAWord.test(text.slice(end, end + 2));
      if (single_word && isInAWord) continue;
      while (lstrip && start > done && isSpace(text[start - 1])) start--;
      while (rstrip && isSpace(text[end])) end++;
      const own = sliced(given, start, end);
      found.push(start > done ? rest(sliced(given, done, start)) : [], [{ id, text: own.text, range: rangeOf(own) }]);
      done = end;
    }
    return [...found, done < text.length ? rest(sliced(given, done)) : []].flat();
  };
}

function tokensOf(word: Aligned, model: Model, config: Steps["model"]): Token[] {
  const tokens: Token[] = [];
  let done = 0;
  const pieces = piecesOf(word.text, model);
  for (const [place, text] of pieces.entries()) {
    const mark = model instanceof WordPiece && place ? (config.continuing_subword_prefix ?? "").length : 0;
    const end = place === pieces.length - 1 ? word.text.length : done + text.length - mark;
    const range = rangeOf(sliced(word, done, end));
    done = end;
    const known = model.tokens_to_ids.get(text);
    const ids = known !== undefined ? [known] : (config.byte_fallback && byteIds(text, model)) || [model.unk_token_id];
    for (const id of ids) {
      const last = tokens.at(-1);
      if (last && model.fuse_unk && id === model.unk_token_id && last.id === id) last.range = [last.range[0], range[1]];
      else if (typeof id === "number") tokens.push({ id, text, range });
    }
  }
  return tokens;
}

/** A piece that the vocabulary lacks keeps its own text, so that its length is known. */
function piecesOf(word: string, model: Model): string[] {
  if (model instanceof BPE) return model.ignore_merges && model.tokens_to_ids.has(word) ? [word] : model.bpe(word);
  return model instanceof Unigram ? model.tokenize(word) : model.encode([word]);
}

function byteIds(text: string, model: Model): number[] | null {
  const name = (byte: number): string => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`;
  const ids = Array.from(new TextEncoder().encode(text), (byte) => model.tokens_to_ids.get(name(byte)));
  return ids.every((id) => id !== undefined) ? ids : null;
}
