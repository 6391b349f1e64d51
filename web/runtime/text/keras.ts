// Keras's TextVectorization. To TensorFlow only ASCII has capitals, punctuation and spaces: É stays É, and a no-break
// space is part of a word.
import { padded, type Settings, type Text, type Tokenizer, type Tokens } from "./tokens.js";

export interface KerasSettings extends Settings {
  kind: "keras";
  standardize: "lower_and_strip_punctuation" | "lower" | "strip_punctuation" | null;
  split: "whitespace" | "character" | null;
  /** Their lengths. */
  ngrams: number[];
  mode: "int" | "multi_hot" | "count" | "tf_idf";
  /** It starts with the padding's token, in the mode `int`, and then the unknown word's. */
  vocabulary: string[];
  weights?: number[];
}

const PUNCTUATION = /[!-/:-@[-`{-~]/g;

function termsOf(text: string, { standardize, split, ngrams }: KerasSettings): string[] {
  const lowered = standardize?.includes("lower") ? text.replace(/[A-Z]+/g, (run) => run.toLowerCase()) : text;
  const plain = standardize?.includes("strip_punctuation") ? lowered.replace(PUNCTUATION, "") : lowered;
  const tokens = split === "whitespace" ? (plain.match(/[^ \t-\r]+/g) ?? []) : split ? [...plain] : [plain];
  return ngrams.flatMap((length) =>
    tokens.slice(length - 1).map((_, start) => tokens.slice(start, start + length).join(" ")),
  );
}

export function kerasTokenizer(settings: KerasSettings): Tokenizer {
  const { ports, mode, vocabulary, length, weights } = settings;
  const [port = "", unknown] = [ports[0], mode === "int" ? 1 : 0];
  const ids = new Map(vocabulary.map((term, id) => [term, id]));
  let truncations = 0;
  function tokenize(texts: readonly Text[]): Record<string, Tokens> {
    const rows = texts.map(({ text }) => termsOf(text, settings));
    if (mode === "int") {
      const numbered = rows.map((terms) => terms.map((term) => ids.get(term) ?? unknown));
      truncations += numbered.filter((row) => row.length > (length ?? Infinity)).length;
      return { [port]: padded(numbered, length) };
    }
    const width = length ?? vocabulary.length;
    const counts = new Float32Array(texts.length * width);
    for (const [row, terms] of rows.entries()) {
      for (const term of terms.filter(Boolean)) {
        const place = row * width + (ids.get(term) ?? unknown);
        counts[place] = mode === "multi_hot" ? 1 : (counts[place] as number) + 1;
      }
    }
    const data = weights ? counts.map((count, place) => count * (weights[place % width] ?? 0)) : counts;
    return { [port]: { data, shape: [texts.length, width] } };
  }
  return {
    tokenize,
    get truncations() {
      return truncations;
    },
  };
}
