// What cuts a normalised text into words, as Python's library does. JavaScript's keeps no offsets, and its `\s` and
// `\w` are not Unicode's.
import { ByteLevelPreTokenizer, SplitPreTokenizer } from "@huggingface/tokenizers";
import { type Aligned, type Behaviour, prefixed, rangeOf, replaced, split } from "./aligned.js";

type Step = (text: Aligned) => Aligned[];

export type PreTokenizer =
  | { type: "Sequence"; pretokenizers: PreTokenizer[] }
  | { type: "BertPreTokenizer" | "Whitespace" | "WhitespaceSplit" }
  | { type: "Punctuation"; behavior: Behaviour }
  | { type: "Digits"; individual_digits: boolean }
  | { type: "CharDelimiterSplit"; delimiter: string }
  | { type: "Split"; pattern: { String: string } | { Regex: string }; behavior: Behaviour; invert: boolean }
  | { type: "Metaspace"; replacement: string; prepend_scheme?: "always" | "first" | "never"; split?: boolean }
  | { type: "ByteLevel"; add_prefix_space: boolean; use_regex?: boolean };

export const WORD_CHARACTER = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}`;
const SPACE = /\p{White_Space}/gu;
const PUNCTUATION = /[\p{P}!-/:-@[-`{-~]/gu;
const WORDS = new RegExp(`[${WORD_CHARACTER}]+|[^${WORD_CHARACTER}\\p{White_Space}]+`, "gu");
/** GPT-2's. */
const BYTE_LEVEL_WORDS =
  /'(?:s|t|re|ve|m|ll|d)| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+/gu;

export const literally = (text: string): string => text.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&");

const splitting =
  (pattern: RegExp, behaviour: Behaviour, isInverted = false): Step =>
  (text) =>
    split(text, pattern, behaviour, isInverted);
const inTurn =
  (steps: Step[]): Step =>
  (text) =>
    steps.reduce((words, step) => words.flatMap(step), [text]);

export function preTokenizer(config: PreTokenizer | null): Step {
  switch (config?.type) {
    case undefined:
      return (text) => [text];
    case "Sequence":
      return inTurn(config.pretokenizers.map(preTokenizer));
    case "BertPreTokenizer":
      return inTurn([splitting(SPACE, "Removed"), splitting(PUNCTUATION, "Isolated")]);
    case "Whitespace":
      return splitting(WORDS, "Removed", true);
    case "WhitespaceSplit":
      return splitting(SPACE, "Removed");
    case "Punctuation":
      return splitting(PUNCTUATION, config.behavior);
    case "Digits":
      return splitting(/\p{N}/gu, config.individual_digits ? "Isolated" : "Contiguous");
    case "CharDelimiterSplit":
      return splitting(new RegExp(literally(config.delimiter), "gu"), "Removed");
    case "Split":
      return splitting(new SplitPreTokenizer(config).pattern as RegExp, config.behavior, config.invert);
    case "Metaspace": {
      const { replacement, prepend_scheme: scheme = "always" } = config;
      const marks = new RegExp(literally(replacement), "gu");
      return (given) => {
        const marked = replaced(given, / /g, () => replacement);
        const isPrefixed = scheme === "always" || (scheme === "first" && rangeOf(given)[0] === 0);
        const whole = isPrefixed && !marked.text.startsWith(replacement) ? prefixed(replacement, marked) : marked;
        return config.split === false ? [whole] : split(whole, marks, "MergedWithNext");
      };
    }
    case "ByteLevel": {
      const bytes = new ByteLevelPreTokenizer({ type: "ByteLevel", add_prefix_space: false, use_regex: false });
      return (given) => {
        const whole = config.add_prefix_space && !given.text.startsWith(" ") ? prefixed(" ", given) : given;
        const words = config.use_regex === false ? [whole] : split(whole, BYTE_LEVEL_WORDS, "Isolated");
        return words.map((word) => replaced(word, /[^!-~]/gu, (each) => bytes.pre_tokenize_text(each).join("")));
      };
    }
  }
}
