// From tokens to text, as they come. Nothing is given out that a later token could change or that could begin a stop string.
import type { HuggingFaceTokenizer } from "../../runtime/text/hugging-face/index";

/** What transformers takes the spaces out of, for a tokenizer that asks for it. */
const UNTIDY = [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"];
/** Stands for bytes that are no whole character. */
const REPLACEMENT = "\ufffd";
const MOST_BYTES = 4;

/** The length of the text's longest ending that one of the strings starts with, and goes on after. */
function pendingIn(text: string, strings: readonly string[]): number {
  let longest = 0;
  for (const string of strings) {
    for (let length = Math.min(string.length - 1, text.length); length > longest; length--) {
      if (text.endsWith(string.slice(0, length))) longest = length;
    }
  }
  return longest;
}

export class TextStream {
  /** Whether it has met a stop string. */
  isStopped = false;
  readonly #tokenizer: Pick<HuggingFaceTokenizer, "textOf">;
  readonly #stops: readonly string[];
  readonly #untidy: readonly string[];
  /** A token's text may depend on the one before it, so the last that were read stay, in front of the unread. */
  #read: number[] = [];
  #unread: number[] = [];
  #held = "";

  constructor(tokenizer: Pick<HuggingFaceTokenizer, "textOf">, stops: readonly string[], tidiesSpaces: boolean) {
    this.#tokenizer = tokenizer;
    this.#stops = stops;
    this.#untidy = tidiesSpaces ? UNTIDY : [];
  }

  /** The text that is now settled. With `isLast`, all that is left. */
  add(tokens: readonly number[], isLast = false): string {
    const text = this.#untidy.reduce(
      (all, each) => all.replaceAll(each, each.trim()),
      this.#held + this.#spelt(tokens, isLast),
    );
    const stop = Math.min(...this.#stops.map((each) => text.indexOf(each)).filter((place) => place >= 0));
    this.isStopped = stop < Infinity;
    const end = Math.min(
      stop,
      text.length - (isLast || this.isStopped ? 0 : pendingIn(text, [...this.#stops, ...this.#untidy])),
    );
    this.#held = this.isStopped ? "" : text.slice(end);
    return text.slice(0, end);
  }

  #spelt(tokens: readonly number[], isLast: boolean): string {
    this.#unread.push(...tokens);
    const before = this.#tokenizer.textOf(this.#read);
    const text = this.#tokenizer.textOf([...this.#read, ...this.#unread]).slice(before.length);
    const mayGoOn = text.endsWith(REPLACEMENT) && this.#unread.length < 4 * MOST_BYTES;
    if (mayGoOn && !isLast) return "";
    this.#read = text ? this.#unread : [...this.#read, ...this.#unread];
    this.#unread = [];
    return text;
  }
}
